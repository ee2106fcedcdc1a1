// What all SQL journals share.
