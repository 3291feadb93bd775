//! `diff`, `rewind` and `fork`.

mod authorship;
mod coverage;
mod git;
mod helpers;
mod property;
mod undoing;
mod worktrees;
