//! What is said in the room: topics, comments and checkpoints.

pub mod checkpoint;
pub mod file;
pub mod mention;
pub mod topic;
