//! Topics and comments.

use std::ops::Deref;

use strum::VariantArray;

use crate::{
    domain::{
        error::{Result, error},
        id::{CommentId, IdPrefix, TopicId},
        record::event::Draft,
        talk::topic::{Comment, Topic, TopicStatus, answered_by, awaiting_answer},
        tasks::inbox::{Audience, rank},
        to_json,
    },
    store::{
        Change, Db,
        engine::{connection::Engine, sql::Sql},
        tasks::inbox,
    },
};

/// No character of a UUID sorts after `g`.
pub(in crate::store) fn id_range<I: Deref<Target = str>>(column: &str, prefix: &IdPrefix<I>) -> Sql {
    sql!(format!("{column} >= $1 AND {column} < $2"), prefix.as_str(), format!("{}g", prefix.as_str()))
}

impl Db {
    pub async fn topic(&self, id: &IdPrefix<TopicId>) -> Result<Topic> {
        let query = sql!("SELECT * FROM topics WHERE").then(id_range("id", id)).then(sql!("LIMIT 2"));
        id.only(self.all(query).await?)
    }

    /// The topic, and the id that the room's next comment will get.
    pub async fn topic_for_comment(&self, id: &IdPrefix<TopicId>) -> Result<(Topic, CommentId)> {
        let query = sql!("SELECT *, (SELECT COALESCE(MAX(id), 0) + 1 FROM comments) AS next_comment FROM topics WHERE");
        let row = id.only(self.rows_within(usize::MAX, query.then(id_range("id", id)).then(sql!("LIMIT 2"))).await?)?;
        Ok((row.decode()?, row.part("next_comment")?.ok_or_else(|| error!(Internal, "no next comment id"))?))
    }

    /// Lists topics, last active first.
    pub async fn topics(&self, status: Option<TopicStatus>, before: i64, limit: usize) -> Result<Vec<Topic>> {
        let mut topics: Vec<Topic> = Vec::new();
        for status in TopicStatus::VARIANTS.iter().filter(|each| status.is_none_or(|wanted| wanted == **each)) {
            let query = sql!(
                "SELECT * FROM topics WHERE status = $1 AND seq < $2 ORDER BY seq DESC LIMIT $3",
                status.to_string(),
                before,
                limit
            );
            topics.extend(self.all(query).await?);
        }
        topics.sort_by_key(|topic| -topic.seq);
        topics.truncate(limit);
        Ok(topics)
    }

    /// The topic and its comments after `after`. They come as one JSON value, because sqlx is slow per cell.
    pub async fn topic_with_comments(
        &self,
        id: &IdPrefix<TopicId>,
        after: CommentId,
        limit: usize,
    ) -> Result<(Topic, Vec<Comment>)> {
        let gather = match self.engine() {
            Engine::Sqlite => "json_group_array(json_array",
            Engine::Postgres => "json_agg(json_build_array",
        };
        // Given a bare parameter as its limit, SQLite compiles the statement anew each time.
        let query = format!(
            "SELECT *, (
                SELECT CAST({gather}(id, seq, actor, provider, role, reply_to, created_at, body)) AS TEXT)
                FROM (SELECT * FROM comments WHERE topic_id = topics.id AND id > $1 ORDER BY id LIMIT $2 + 0) AS c
             ) AS page FROM topics WHERE"
        );
        let query = sql!(query, after, limit).then(id_range("id", id)).then(sql!("LIMIT 2"));
        let row = id.only(self.rows_within(usize::MAX, query).await?)?;
        let topic: Topic = row.decode()?;
        let (page,): (Vec<_>,) = row.part("page")?.unwrap_or_default();
        let comment = |(id, seq, actor, provider, role, reply_to, created_at, body)| Comment {
            id,
            topic_id: topic.id.clone(),
            seq,
            actor,
            provider,
            role,
            reply_to,
            created_at,
            body,
        };
        let mut comments: Vec<_> = page.into_iter().map(comment).collect();
        // Neither engine promises that an aggregate keeps its input's order.
        comments.sort_by_key(|comment| comment.id);
        Ok((topic, comments))
    }

    /// Reads the comments before `before`, newest first.
    pub async fn comments_before(&self, topic_id: &TopicId, before: CommentId, limit: usize) -> Result<Vec<Comment>> {
        self.all(sql!(
            "SELECT * FROM comments WHERE topic_id = $1 AND id < $2 ORDER BY id DESC LIMIT $3",
            topic_id,
            before,
            limit
        ))
        .await
    }

    /// For each topic with comments after event `after`: its id, its title, a speaker, and how often they spoke.
    pub async fn speakers_since(&self, after: i64) -> Result<Vec<(TopicId, String, String, i64)>> {
        self.all(sql!(
            "SELECT p.id, p.title, e.actor, COUNT(*) FROM events e JOIN topics p ON p.id = e.subject
         WHERE e.seq > $1 AND e.action = 'comment_posted' GROUP BY p.id, p.title, p.seq, e.actor
         ORDER BY p.seq DESC, e.actor",
            after
        ))
        .await
    }

    /// The newest comments that mention the owner and wait for an answer, each with its event.
    pub async fn open_mentions(&self, topic_id: &TopicId) -> Result<Vec<(CommentId, i64)>> {
        self.all(sql!(
            "SELECT e.record, e.seq FROM inbox i JOIN events e ON e.seq = i.seq
             WHERE i.subject = $1 AND i.address = 'owner' AND i.reason = 'mention' ORDER BY i.seq DESC LIMIT 500",
            topic_id
        ))
        .await
    }

    pub async fn comment(&self, id: CommentId) -> Result<Option<Comment>> {
        self.optional(sql!("SELECT * FROM comments WHERE id = $1", id)).await
    }
}

fn update(topic: &Topic) -> Sql {
    sql!(
        "UPDATE topics SET seq = $2, status = $3, members = $4, updated_at = $5, streak = $6, paused = $7,
             voices = $8
         WHERE id = $1",
        &topic.id,
        topic.seq,
        topic.status.to_string(),
        to_json(&topic.members),
        topic.updated_at,
        topic.streak,
        topic.paused,
        to_json(&topic.voices)
    )
}

impl Change {
    pub fn open_topic(&mut self, draft: Draft, topic: &Topic) {
        let statement = sql!(
            "INSERT INTO topics
             (id, first_seq, seq, created_by, status, members, created_at, updated_at, title, streak, paused)
             VALUES ($1, $2, $2, $3, $4, $5, $6, $6, $7, 0, 0)",
            &topic.id,
            topic.seq,
            &topic.created_by,
            topic.status.to_string(),
            to_json(&topic.members),
            topic.created_at,
            &topic.title,
        );
        self.record(draft, &[("title", Some(&topic.title))], [statement]);
    }

    pub fn close_topic(&mut self, draft: Draft, topic: &Topic) {
        self.record(draft, &[], [update(topic), inbox::clear(&topic.id)]);
    }

    pub fn post_comment(&mut self, comment: &Comment, topic: &Topic, audience: Audience, unanswered: &[i64]) {
        let insert = sql!(
            "INSERT INTO comments (id, topic_id, seq, actor, provider, role, reply_to, created_at, body)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)",
            comment.id,
            &topic.id,
            comment.seq,
            &comment.actor,
            &comment.provider,
            &comment.role,
            comment.reply_to,
            comment.created_at,
            &comment.body,
        );
        let answered = answered_by(&comment.actor, &comment.role);
        let clear_answered = inbox::clear(&topic.id).then(sql!("AND address IN")).then_list(&answered);
        let but_those = (!unanswered.is_empty()).then(|| sql!("AND seq NOT IN").then_list(unanswered.iter().copied()));
        let mut statements = vec![insert, update(topic), clear_answered.then_if(but_those)];
        for (recipient, reason) in awaiting_answer(&audience) {
            statements.push(inbox::add(recipient, rank::MENTION, comment.seq, reason, &topic.id));
        }
        self.record(comment.draft(unanswered).audience(audience), &comment.texts(), statements);
    }
}
