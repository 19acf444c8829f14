//! Delivering the log to endpoints: at least once, in order, from a stored position, by one server at a time.

mod courier;
mod delivery;
mod notice;
mod send;

pub use self::{courier::run, notice::send_test};
use crate::config::serving::SharedAddresses;

#[derive(Clone)]
pub struct Settings {
    pub addresses: SharedAddresses,
}
