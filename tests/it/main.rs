//! Black-box tests of the real binary: a harness, then one file per story.
#![allow(clippy::unwrap_used)]

mod harness;

mod arguments;
mod audit;
mod checkpoints;
mod cli;
mod handoff;
mod http;
mod identities;
mod inbox;
mod leases;
mod package;
mod races;
mod retries;
mod search;
mod secrets;
mod startup;
mod tasks;
mod topics;
mod waiting;
