"""`make lab`: the example suite on the tests' servers, for a person to try gitgen on."""
