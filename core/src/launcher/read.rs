//! Launchers' own files and flags, read back into a plan and audited.
