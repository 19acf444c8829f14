//! Black-box tests of the real binary: a harness, then one file per story.
#![allow(clippy::unwrap_used)]

mod harness;

mod arguments;
mod audit;
mod bounds;
mod checkpoints;
mod cli;
mod connect;
mod console;
mod docs;
mod doctor;
mod durability;
mod edits;
mod events;
mod files;
mod formats;
mod goals;
mod growing_plans;
mod handoff;
mod http;
mod identities;
mod inbox;
mod layers;
mod leases;
mod legacy;
mod limits;
mod logs;
mod notices;
mod oauth;
mod package;
mod plans;
mod postgres;
mod prompts;
mod races;
mod redaction;
mod repair;
mod retries;
mod reviews;
mod schedules;
mod screens;
mod search;
mod secrets;
mod sign_in;
mod startup;
mod tasks;
mod team;
mod topics;
#[cfg(target_os = "linux")]
mod tour;
mod transfer;
#[cfg(unix)]
mod tunnel;
mod waiting;
mod workers;
