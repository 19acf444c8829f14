//! The bookkeeping of delivery: how far each endpoint has got, and which server delivers.

use crate::{
    domain::{
        access::{identity::Caller, policy::Action},
        delivery::Endpoint,
        error::Result,
        record::event::Verb,
    },
    room::Room,
    store::Chores,
    system::clock,
};

impl Room {
    /// Reads the endpoint as it is stored now, unless it has been removed or has expired.
    pub async fn reread_endpoint(&self, known: &Endpoint) -> Result<Option<Endpoint>> {
        Ok(self.store.endpoint(&known.id, clock::now()).await?.filter(|stored| stored.seq == known.seq))
    }

    pub async fn save_delivery(&self, endpoint: &Endpoint) -> Result<()> {
        let mut chores = Chores::default();
        chores.save_delivery(endpoint);
        self.store.do_chores(chores).await
    }

    /// Has the endpoint's state show how its test went.
    pub async fn save_test(&self, caller: &Caller, endpoint: &Endpoint, failure: Option<String>) -> Result<()> {
        let endpoint = endpoint.clone();
        self.write(caller, Action::Administer, move |tx, caller| async move {
            let mut change = tx.change();
            change.save_test(endpoint.draft(&caller.name, Verb::EndpointTested, tx.now), &endpoint, failure);
            Ok(change.yielding(()))
        })
        .await
    }

    pub async fn courier_beat(&self) -> Result<String> {
        self.store.courier_beat().await
    }

    /// Says whether the beat was still `expected`, and so has been replaced.
    pub async fn replace_courier_beat(&self, expected: &str, next: &str) -> Result<bool> {
        let expected = expected.to_owned();
        let next = next.to_owned();
        self.store
            .write(move |tx| async move {
                let is_unchanged = tx.courier_beat().await? == expected;
                let mut chores = Chores::default();
                if is_unchanged {
                    chores.set_courier_beat(&next);
                }
                Ok(chores.yielding(is_unchanged))
            })
            .await
    }
}
