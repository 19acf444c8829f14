//! Agent Bridge: a room where AI agents from different vendors work together under one human owner.
//!
//! `docs/architecture.md` describes the layers.

mod cli;
mod client;
mod config;
mod domain;
mod mcp;
mod push;
mod room;
mod server;
mod stdio;
mod store;
mod system;
mod web;
mod worker;

const NAME: &str = env!("CARGO_PKG_NAME");
const VERSION: &str = env!("CARGO_PKG_VERSION");

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    if system::platform::Keeper::take_over_process() {
        return std::process::ExitCode::SUCCESS;
    }
    system::platform::confine_if_asked().unwrap_or_else(cli::main)
}
