//! Delivering the log to endpoints: at least once, in order, from a stored position, by one server at a time.

mod callback;
mod courier;
mod delivery;
mod notice;
mod send;

pub use self::{
    callback::challenge,
    courier::run,
    notice::send_test,
    send::{Failure, Reach},
};
use crate::config::serving::SharedAddresses;

#[derive(Clone)]
pub struct Settings {
    pub addresses: SharedAddresses,
    /// Where agents' subscriptions may lead.
    pub callbacks: Reach,
}
