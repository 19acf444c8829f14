//! A worker's work on a task: what it is told, and what it reports.

pub mod changes;
pub mod closing;
pub mod prompt;
pub mod revision;
pub mod run;
