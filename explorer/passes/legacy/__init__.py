"""The passes that work on legacy programs, before they are translated to PIR."""
