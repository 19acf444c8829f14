//! The machine that we run on: its clock, child processes, outgoing HTTP, and what differs by platform.

pub mod clock;
pub mod decode;
pub mod forge;
pub mod git;
pub mod heavy;
pub mod http;
pub mod log_file;
pub mod platform;
pub mod process;
pub mod sandbox;
pub mod timer;
