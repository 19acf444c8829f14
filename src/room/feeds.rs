//! What an endpoint is due, read from the log as its identity may see it now.

use serde::Serialize;

use super::{About, Item, Room};
use crate::domain::{
    endpoint::{Endpoint, Feed},
    error::Result,
    identity::Caller,
    inbox::{Address, Reason},
    time::Time,
};

/// A short summary of one event. It holds no instructions and no results.
#[derive(Serialize)]
pub struct Push {
    #[serde(skip)]
    pub seq: i64,
    #[serde(skip)]
    pub created_at: Time,
    /// Why it is in an inbox, or what was done.
    pub kind: &'static str,
    #[serde(flatten)]
    pub about: Option<About>,
    pub title: String,
    pub actor: String,
}

impl From<Item> for Push {
    fn from(Item { kind, about, title, actor, created_at, cursor, .. }: Item) -> Self {
        Self { seq: cursor.seq, created_at, kind: kind.into(), about: Some(about), title, actor }
    }
}

impl Room {
    /// The first pushes after event `after`, and how far the log was read for them.
    pub async fn due(&self, endpoint: &Endpoint, after: i64) -> Result<(Vec<Push>, i64)> {
        let caller = Caller::of(self.directory().await?.identity(&endpoint.identity)?, None);
        match &endpoint.feed {
            Feed::Notices { finished_jobs } => {
                let mut addresses = caller.inbox_addresses(None);
                addresses.extend(finished_jobs.then(Address::finished_jobs));
                let news = self.news(&caller, &addresses, after).await?;
                let items =
                    news.items.into_iter().filter(|item| item.kind.needs_the_owner() || item.kind == Reason::Finished);
                Ok((items.map(Push::from).collect(), news.next_cursor.seq))
            }
        }
    }
}
