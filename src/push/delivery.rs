//! Following the log for one endpoint. Each has its own task, so a dead one holds up only itself.

use std::{sync::Arc, time::Duration};

use tokio::time::sleep;

use super::{
    Settings,
    callback::Callback,
    notice::Notice,
    send::{Failure, Reach, Sender},
};
use crate::{
    clock,
    domain::{
        endpoint::{Endpoint, Target},
        error::Result,
        spelling,
        token::sha256,
    },
    room::{Push, Room},
};

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_mins(5);
/// For one event of a subscription. With the pauses, about an hour.
const MOST_ATTEMPTS: i64 = 20;
/// Lets a burst of writes be read at once.
const GATHERING: Duration = Duration::from_millis(50);
/// How many events that are not for it may pass before the position is saved.
const UNSAVED_EVENTS: i64 = 1_000;

pub struct Delivery {
    room: Arc<Room>,
    settings: Settings,
    endpoint: Endpoint,
    sender: Sender,
}

impl Delivery {
    pub fn new(room: Arc<Room>, settings: Settings, endpoint: Endpoint) -> Self {
        let reach = if endpoint.feed.is_notices() { Reach::Anywhere } else { settings.callbacks };
        Self { room, sender: Sender::new(reach), settings, endpoint }
    }

    pub async fn run(mut self) {
        if let Err(cause) = self.follow().await {
            tracing::warn!(%cause, endpoint = spelling::short(&self.endpoint.id), "delivery stopped; it will start again");
            sleep(FIRST_PAUSE).await;
        }
    }

    async fn follow(&mut self) -> Result<()> {
        let mut read_to = self.endpoint.position;
        // Everything is read anew for each attempt, so a removal, a redaction or lost access takes effect at once.
        while let Some(stored) = self.room.reread_endpoint(&self.endpoint).await? {
            self.endpoint = stored;
            let (pushes, through) = self.room.due(&self.endpoint, read_to).await?;
            if let Some(push) = pushes.first() {
                self.attempt(push).await?;
                read_to = read_to.max(self.endpoint.position);
                continue;
            }
            read_to = through;
            if read_to - self.endpoint.position > UNSAVED_EVENTS {
                self.endpoint.position = read_to;
                self.room.save_delivery(&self.endpoint).await?;
            }
            self.room.activity(read_to, 60).await;
            sleep(GATHERING).await;
        }
        Ok(())
    }

    async fn attempt(&mut self, push: &Push) -> Result<()> {
        let outcome = self.send(push).await;
        let endpoint = &mut self.endpoint;
        let Err(failure) = outcome else {
            (endpoint.position, endpoint.failures, endpoint.last_error, endpoint.delivered_at) =
                (push.seq, 0, None, Some(clock::now()));
            return self.room.save_delivery(endpoint).await;
        };
        let pause = FIRST_PAUSE * 2_u32.pow(endpoint.failures.clamp(0, 16) as u32);
        (endpoint.failures, endpoint.last_error) = (endpoint.failures + 1, Some(failure.to_string()));
        tracing::warn!(endpoint = spelling::short(&endpoint.id), failures = endpoint.failures, cause = %failure, "not delivered");
        // The owner's notices are never given up.
        if !endpoint.feed.is_notices() && (failure.is_final() || endpoint.failures >= MOST_ATTEMPTS) {
            (endpoint.position, endpoint.failures) = (push.seq, 0);
            return self.room.save_delivery(endpoint).await;
        }
        self.room.save_delivery(endpoint).await?;
        sleep(pause.max(failure.retry_after()).min(LONGEST_PAUSE)).await;
        Ok(())
    }

    async fn send(&self, push: &Push) -> Result<(), Failure> {
        let Endpoint { id: subscription, feed, target, .. } = &self.endpoint;
        let id = format!("evt_{:.12}_{}", sha256(subscription), push.seq);
        if let Target::Callback { url, secret, retiring } = target {
            let retiring = retiring.iter().filter(|(_, until)| clock::now() < *until).map(|(old, _)| old);
            let callback = Callback { subscription, url, secrets: [secret].into_iter().chain(retiring).collect() };
            return callback.deliver(&self.sender, &id, feed.name(), push).await;
        }
        let addresses = self.settings.addresses.borrow().clone();
        Notice::new(id, push, &addresses).send(&self.sender, target).await
    }
}
