"""The test of whether some columns are independent of the label, given others."""
