//! Replies that fit. Grok CLI cuts a result at 20,000 bytes, so each ends early and says where to go on.

use rmcp::model::ContentBlock;
use serde::Serialize;
use serde_json::json;

use super::fitting::{BUDGET, keep_within, size};
use crate::{
    domain::to_json,
    room::{Found, Inbox, Page, RoleContext, Thread},
};

/// The first block is compact JSON.
pub struct Reply(pub Vec<ContentBlock>);

impl Reply {
    pub fn whole(value: &impl Serialize) -> Self {
        Self(vec![ContentBlock::text(to_json(value))])
    }

    pub fn and(mut self, block: ContentBlock) -> Self {
        self.0.push(block);
        self
    }

    /// The value as it is if it fits, and otherwise after `shorten`.
    fn fitted<T: Serialize>(mut value: T, shorten: impl FnOnce(&mut T)) -> Self {
        let whole = to_json(&value);
        if whole.len() <= BUDGET {
            return Self(vec![ContentBlock::text(whole)]);
        }
        shorten(&mut value);
        Self::whole(&value)
    }

    pub fn list<T: Serialize>(Page { mut items, has_more }: Page<T>, position: impl Fn(&T) -> i64) -> Self {
        let has_more = keep_within(&mut items, BUDGET, 1) || has_more;
        let last = if has_more { items.last() } else { None };
        let cursor = last.map(|last| to_json(&json!({ "next_cursor": position(last).to_string() })));
        Self([to_json(&items)].into_iter().chain(cursor).map(ContentBlock::text).collect())
    }

    pub fn thread(thread: Thread) -> Self {
        Self::fitted(thread, |thread| {
            thread.files.reverse();
            thread.files_truncated = keep_within(&mut thread.files, BUDGET / 3, 1);
            thread.files.reverse();
            thread.has_more |= keep_within(&mut thread.comments, BUDGET - size(&thread.topic) - size(&thread.files), 1);
            thread.next_cursor = thread.comments.last().map_or(thread.next_cursor, |last| last.id);
        })
    }

    pub fn inbox(inbox: Inbox) -> Self {
        Self::fitted(inbox, |inbox| {
            if keep_within(&mut inbox.items, BUDGET, 1) {
                inbox.has_more = true;
                inbox.next_cursor = inbox.items.last().map_or(inbox.next_cursor, |last| last.cursor);
            }
        })
    }

    pub fn hits(mut found: Found) -> Self {
        let truncated = keep_within(&mut found.hits, BUDGET, 1);
        let mut reply = json!({ "has_more": false });
        if let Some(cursor) = found.next_cursor() {
            reply = json!({ "has_more": true, "next_cursor": cursor });
        }
        if truncated {
            reply["truncated"] = true.into();
        }
        reply["results"] = json!(found.hits);
        Self::whole(&reply)
    }

    /// The newest checkpoint always comes whole. Tasks get up to half of what is left.
    pub fn role_context(context: RoleContext) -> Self {
        Self::fitted(context, |context| {
            let room = BUDGET.saturating_sub(size(&context.profile));
            let spare = room.saturating_sub(context.checkpoints.first().map_or(0, size));
            let older = size(&context.checkpoints).saturating_sub(room - spare);
            if keep_within(&mut context.tasks, spare - older.min(spare / 2), 0) {
                context.has_more = true;
                context.note = Some("Not every task fits: call list_tasks.");
            }
            context.has_more |= keep_within(&mut context.checkpoints, room.saturating_sub(size(&context.tasks)), 1);
        })
    }
}
