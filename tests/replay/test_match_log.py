from explorer.replay.changes import Matched
from explorer.replay.match_log import read_log, resolve

# Paddle 3.3.1's lines, with shorter prefixes and pointers. It reuses the pointers of dead ops.
LOG = """\
I1 operation.cc:84] Create Operation [pd_op.matmul]: {ptr = 0xa0, size = 176} done.
I1 operation.cc:84] Create Operation [pd_op.add]: {ptr = 0xb0, size = 176} done.
I1 operation.cc:84] Create Operation [pd_op.relu]: {ptr = 0xc0, size = 176} done.
I1 operation.cc:84] Create Operation [pd_op.tanh]: {ptr = 0xd0, size = 176} done.
pir-explorer: pass begins
I1 pattern_rewrite_driver.cc:70] Iteration[1] for PatternRewrite
I1 pattern_rewrite_driver.cc:105] PopFromWorklist, get op: pd_op.matmul
I1 pattern_rewrite_driver.cc:105] PopFromWorklist, get op: pd_op.add
I1 rewrite_pattern.cc:66] DRR pattern (MatmulAddPattern) is matched in program.
I1 operation.cc:84] Create Operation [pd_op.fc]: {ptr = 0xe0, size = 296} done.
I1 operation.cc:190] Destroy Operation [pd_op.add] ...
I1 operation.cc:245] Destroy Operation [pd_op.add]: {ptr = 0xb0, size = 24} done.
I1 operation.cc:190] Destroy Operation [pd_op.matmul] ...
I1 operation.cc:245] Destroy Operation [pd_op.matmul]: {ptr = 0xa0, size = 24} done.
I1 rewrite_pattern.cc:72] DRR pattern (MatmulAddPattern) is rewritten in program.
I1 pattern_rewrite_driver.cc:105] PopFromWorklist, get op: pd_op.tanh
I1 operation.cc:84] Create Operation [onednn_op.tanh]: {ptr = 0xa0, size = 176} done.
I1 operation.cc:245] Destroy Operation [pd_op.tanh]: {ptr = 0xd0, size = 24} done.
I1 pattern_rewrite_driver.cc:105] PopFromWorklist, get op: pd_op.relu
I1 rewrite_pattern.cc:66] DRR pattern (MatmulAddActPattern) is matched in program.
I1 operation.cc:84] Create Operation [pd_op.fc]: {ptr = 0xb0, size = 296} done.
I1 operation.cc:245] Destroy Operation [pd_op.relu]: {ptr = 0xc0, size = 24} done.
I1 operation.cc:245] Destroy Operation [pd_op.fc]: {ptr = 0xe0, size = 24} done.
I1 print_statistics.cc:50] --- detected [3] subgraphs!
pir-explorer: pass ends
pir-explorer: pass begins
I1 operation.cc:245] Destroy Operation [onednn_op.tanh]: {ptr = 0xa0, size = 24} done.
W1 pass.cc:95] The pattern rewrite did not converge after scanning 10 times
"""
OLD = {1: 10, 2: 11, 3: 12, 4: 13}
NEW = {7: 0, 6: 1}


def test_the_ops_between_two_visits_are_one_match():
    first, _ = read_log(LOG)
    assert [(m.pattern, list(m.created), list(m.destroyed)) for m in first.matches] == [
        ("MatmulAddPattern", [5], [2, 1]),
        ("", [6], [4]),
        ("MatmulAddActPattern", [7], [3, 5]),
    ]
    assert (first.reported, first.converged) == (3, True)


def test_what_happens_outside_the_driver_is_no_match():
    _, second = read_log(LOG)
    assert (second.matches, second.converged) == ([], False)


def test_matches_that_share_a_passing_op_are_joined_where_the_last_one_was():
    assert resolve(read_log(LOG)[0], OLD, NEW) == [
        Matched(("",), (13,), (1,), {1: 13}),
        Matched(("MatmulAddPattern", "MatmulAddActPattern"), (11, 10, 12), (0,), {}),
    ]


def test_a_log_that_contradicts_the_graphs_is_not_used():
    shifted = {id_ + 1: own for id_, own in OLD.items()}
    assert resolve(read_log(LOG)[0], shifted, NEW) == []
