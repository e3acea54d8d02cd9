"""What `overread doctor` checks. A check returns what it found, or raises what is wrong and how to mend it."""
