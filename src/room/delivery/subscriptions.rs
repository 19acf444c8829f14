//! Agents' subscriptions to events. Each is an endpoint that expires unless it is renewed.

use std::time::Duration;

use crate::{
    domain::{
        access::{identity::Caller, policy::Action, token::sha256},
        delivery::{Endpoint, Feed, Secret, Target},
        error::{Error, Result, refuse},
        id::{TaskId, TopicId},
        record::event::Verb,
        time::Time,
        to_json,
    },
    room::{Room, parse_cursor},
    store::Db,
    system::clock,
};

const MOST_PER_IDENTITY: usize = 20;
const USUAL_LIFE: Duration = Duration::from_hours(24);
/// Protects the room from a subscriber that would renew without pause.
const SHORTEST_LIFE: Duration = Duration::from_mins(1);
const LONGEST_LIFE: Duration = Duration::from_hours(7 * 24);
const OLD_SECRET_SIGNS: Duration = Duration::from_mins(10);

/// What a subscriber asks for.
pub struct NewSubscription {
    /// From [`Room::canonical_feed`].
    pub feed: Feed,
    pub url: String,
    pub secret: Secret,
    pub cursor: Option<String>,
    pub life: Option<Duration>,
    /// Events older than this are not delivered, whatever the cursor says.
    pub longest_replay: Option<Duration>,
}

pub struct Subscribed {
    pub id: String,
    pub expires_at: Time,
    pub position: i64,
    /// Whether delivery starts elsewhere than the cursor said.
    pub truncated: bool,
}

/// Returns an id that is the same identity, events and address, so that subscribing again renews.
fn id_of(caller: &Caller, feed: &Feed, url: &str) -> String {
    format!("sub_{:.20}", sha256(&to_json(&(&caller.name, feed, url))))
}

/// The subscription if it exists. Otherwise there must be room for it.
async fn place_for(db: &Db, caller: &Caller, id: &str, now: Time) -> Result<Option<Endpoint>> {
    let mut own = db.endpoints(now).await?;
    own.retain(|endpoint| endpoint.identity == caller.name && !endpoint.feed.is_notices());
    let is_full = own.len() >= MOST_PER_IDENTITY;
    match own.into_iter().find(|endpoint| endpoint.id == id) {
        None if is_full => refuse!(
            TooLarge,
            "{} has {MOST_PER_IDENTITY} subscriptions, which is the limit. End one with events/unsubscribe.",
            caller.name
        ),
        existing => Ok(existing),
    }
}

impl Room {
    /// Returns the feed with whole ids and proper names, all of which the caller may see.
    pub async fn canonical_feed(&self, caller: &Caller, feed: Feed) -> Result<Feed> {
        self.authorize(caller, Action::Subscribe).await?;
        let directory = self.directory().await?;
        Ok(match feed {
            Feed::Inbox { role } => {
                Feed::Inbox { role: self.named_role(caller, Action::Subscribe, role.as_deref()).await? }
            }
            Feed::Comments { topic_id } => {
                Feed::Comments { topic_id: self.store.topic(&TopicId::prefix(&topic_id)?).await?.id.to_string() }
            }
            Feed::Tasks { mut task_id, role } => {
                if let Some(id) = &mut task_id {
                    // A task that has gone out of sight can still be unsubscribed from.
                    let prefix = TaskId::prefix(id)?;
                    *id = match self.store.task(caller, &prefix).await {
                        Err(_) if self.is_subscribed_to_task(caller, prefix.as_str()).await? => prefix.as_str().into(),
                        task => task?.id.to_string(),
                    };
                }
                Feed::Tasks { task_id, role: role.map(|role| directory.role(&role).map(Into::into)).transpose()? }
            }
            Feed::Notices { .. } => refuse!(Forbidden, "notices are added with `agent-bridge notify add`."),
        })
    }

    async fn is_subscribed_to_task(&self, caller: &Caller, id: &str) -> Result<bool> {
        let is_to_it = |feed: &Feed| matches!(feed, Feed::Tasks { task_id: Some(known), .. } if known == id);
        Ok(self
            .store
            .endpoints(clock::now())
            .await?
            .iter()
            .any(|endpoint| endpoint.identity == caller.name && is_to_it(&endpoint.feed)))
    }

    /// `challenge` takes the subscription's id, and proves that the address wants it. A mere renewal is not challenged.
    pub async fn subscribe<E: From<Error>, F: Future<Output = Result<(), E>>>(
        &self,
        caller: &Caller,
        asked: NewSubscription,
        challenge: impl FnOnce(String) -> F,
    ) -> Result<Subscribed, E> {
        let NewSubscription { feed, url, secret, cursor, life, longest_replay } = asked;
        let id = id_of(caller, &feed, &url);
        let cursor = cursor.as_deref().map(parse_cursor).transpose()?;
        let existing = place_for(&self.store, caller, &id, clock::now()).await?;
        if !matches!(existing, Some(Endpoint { target: Target::Callback { secret: known, .. }, .. }) if known == secret)
        {
            challenge(id.clone()).await?;
        }
        let subscribed = self.write(caller, Action::Subscribe, move |tx, caller| async move {
            let existing = place_for(&tx, &caller, &id, tx.now).await?;
            let mut change = tx.change();
            let retiring = match existing.as_ref().map(|endpoint| endpoint.target.clone()) {
                Some(Target::Callback { secret: old, .. }) if old != secret => {
                    Some((old, tx.now.plus(OLD_SECRET_SIGNS)))
                }
                Some(Target::Callback { retiring, .. }) => retiring,
                _ => None,
            };
            let seq = change.next_seq();
            let expires_at = tx.now.plus(life.unwrap_or(USUAL_LIFE).clamp(SHORTEST_LIFE, LONGEST_LIFE));
            // A live subscription knows its own place better than any cursor does.
            let (verb, position) = match &existing {
                Some(live) => (Verb::EndpointRenewed, live.position),
                None => (Verb::EndpointAdded, cursor.unwrap_or(seq).min(seq)),
            };
            let mut start = position;
            if let Some(age) = longest_replay {
                start = start.max(tx.last_seq_before(tx.now.minus(age)).await?);
            }
            let endpoint = Endpoint {
                grant_id: caller.access.map(|access| access.grant_id),
                expires_at: Some(expires_at),
                position: start,
                ..Endpoint::new(id.clone(), &caller.name, feed, Target::Callback { url, secret, retiring }, seq)
            };
            change.save_endpoint(endpoint.draft(&caller.name, verb, tx.now), &endpoint, tx.now);
            Ok(change.yielding(Subscribed {
                id,
                expires_at,
                position: start,
                truncated: start > position || cursor.is_some_and(|cursor| cursor > seq),
            }))
        });
        Ok(subscribed.await?)
    }

    /// Ending one that does not exist changes nothing.
    pub async fn unsubscribe(&self, caller: &Caller, feed: &Feed, url: &str) -> Result<()> {
        let id = id_of(caller, feed, url);
        self.write(caller, Action::Subscribe, move |tx, caller| async move {
            let mut change = tx.change();
            if let Some(endpoint) = tx.endpoint(&id, tx.now).await? {
                change.remove_endpoint(endpoint.draft(&caller.name, Verb::EndpointRemoved, tx.now), &id);
            }
            Ok(change.yielding(()))
        })
        .await
    }
}
