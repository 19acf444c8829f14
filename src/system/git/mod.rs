//! Git, for files and commits that an agent wrote.
//!
//! Such files can name programs for git to run: a hook under `core.hooksPath`, or a filter through `.gitattributes`.
//! So every command here is told where its repository is, runs no hook, and takes its filters from the owner alone.
//! Dropping a future ends its command.

mod apply;
mod command;
mod commit;
mod diff;
mod fast_forward;
mod filters;
mod index;
mod integrate;
pub mod interdiff;
mod landed;
pub mod patch;
mod remote;
mod replace;
mod repository;
mod worktree;

pub use self::{
    apply::{Applied, apply},
    command::{Git, records},
    diff::{Diff, TreeChange},
    index::{Index, PatchConflict},
    integrate::{Integrator, Merge, MissingCommit},
    remote::Remote,
    repository::{BranchStamp, Repository},
    worktree::Worktree,
};

/// A path in a repository: bytes from its top, with `/` between the parts.
pub type GitPath = Vec<u8>;

pub fn show(path: &[u8]) -> String {
    String::from_utf8_lossy(path).into_owned()
}
