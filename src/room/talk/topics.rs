//! Opening, reading, commenting in and closing topics.

use serde::{Deserialize, Serialize};

use crate::{
    domain::{
        access::{identity::Caller, policy::Action},
        error::{Result, refuse},
        id::{CommentId, TopicId},
        is_default,
        record::event::{Draft, Kind, Verb},
        talk::{
            file::File,
            topic::{Comment, Topic, TopicStatus},
        },
        text::{self, Screen},
    },
    room::{Page, Room, parse_cursor, projects::ProjectChoice, retry, tasks::queue::flow, waiting::Wait},
    store::{Change, Interest, Outcome, Tx},
};

#[derive(Default, Serialize, Deserialize)]
pub struct NewTopic {
    pub title: String,
    pub idempotency_key: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct NewComment {
    pub topic_id: String,
    pub body: String,
    pub role: Option<String>,
    pub reply_to: Option<CommentId>,
    pub idempotency_key: Option<String>,
    /// The only one of the owner's mentions that it settles, if not all of the topic's.
    #[serde(skip)]
    pub answers_only: Option<CommentId>,
}

#[derive(Default, Deserialize)]
pub struct TopicQuery {
    pub status: Option<TopicStatus>,
    pub limit: usize,
    pub cursor: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ThreadQuery {
    pub topic_id: String,
    pub after_comment_id: CommentId,
    pub limit: usize,
    pub wait_seconds: u64,
}

/// A topic with a page of its comments. The cursor comes first, in case a client cuts the reply.
#[derive(Serialize)]
pub struct Thread {
    #[serde(flatten)]
    pub topic: Topic,
    pub next_cursor: CommentId,
    pub has_more: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub files_truncated: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<File>,
    pub comments: Vec<Comment>,
}

impl Thread {
    fn without_comments(topic: Topic) -> Self {
        Self {
            topic,
            next_cursor: CommentId(0),
            has_more: false,
            files_truncated: false,
            files: Vec::new(),
            comments: Vec::new(),
        }
    }
}

/// `answered` wrote the comment that this one replies to.
async fn post(
    tx: &Tx,
    change: &mut Change,
    comment: &Comment,
    mut topic: Topic,
    answered: Option<&str>,
    unanswered: &[i64],
) -> Result<()> {
    let mut audience = topic.receive(comment, answered, &tx.directory);
    let endpoints = if topic.is_due_a_pause_if_subscribed() { tx.endpoints(tx.now).await? } else { Vec::new() };
    if topic.is_due_a_pause() || endpoints.iter().any(|endpoint| endpoint.feed.may_carry_comments_of(&topic.id)) {
        topic.pause(&mut audience);
    }
    let answers = topic.answers_to(comment, &audience, &tx.directory);
    change.post_comment(comment, &topic, audience, unanswered);
    let mut flow = flow(tx, change);
    for (mut task, wording) in answers {
        // A mention cannot name a project, so where there is a choice the answer has none.
        let project_choice = ProjectChoice::of(tx, &Caller::owner(), None, std::slice::from_ref(&task)).await?;
        if !matches!(project_choice, ProjectChoice::Unknown(_)) {
            project_choice.assign(&mut task, tx)?;
        }
        flow.submit(&task, true, wording);
    }
    change.record_flow(flow.settle().await?);
    Ok(())
}

/// Posts a worker's result as its reply to a mention, unless the topic has been closed.
pub(in crate::room) async fn post_answer(
    tx: &Tx,
    change: &mut Change,
    worker: &Caller,
    mention: CommentId,
    answer: &str,
) -> Result<()> {
    let Some(mention) = tx.comment(mention).await? else { return Ok(()) };
    let (topic, id) = tx.topic_for_comment(&TopicId::prefix(&mention.topic_id)?).await?;
    if topic.status == TopicStatus::Closed {
        return Ok(());
    }
    let comment = Comment {
        id,
        topic_id: topic.id.clone(),
        seq: change.next_seq(),
        actor: worker.name.clone(),
        provider: worker.provider.clone(),
        role: worker.name.clone(),
        reply_to: Some(mention.id),
        created_at: tx.now,
        body: text::preview(answer, text::NOTE - 1),
    };
    post(tx, change, &comment, topic, Some(&mention.actor), &[]).await
}

impl Room {
    pub async fn open_topic(&self, caller: &Caller, new: NewTopic) -> Result<Thread> {
        let retry = retry::new(caller, Action::OpenTopic, new.idempotency_key.as_deref(), &new)?;
        let title = Screen(&self.store.directory()).required("title", &new.title, text::TITLE)?;
        let topic = self.write(caller, Action::OpenTopic, move |tx, caller| async move {
            if let Some(first) = retry::first_attempt(&tx, retry.as_ref()).await? {
                let event = first.event;
                let title = first.title.ok_or_else(retry::reused)?;
                return Ok(Outcome::unchanged(Topic::open(
                    event.subject.into(),
                    title,
                    &event.actor,
                    event.seq,
                    event.created_at,
                )));
            }
            let mut change = tx.change();
            let topic = Topic::open(TopicId::generate(), title, &caller.name, change.next_seq(), tx.now);
            change.open_topic(Draft::new(&caller.name, Verb::TopicOpened, Kind::Topic, &topic.id, tx.now), &topic);
            Ok(change.yielding(topic).remembering(retry))
        });
        topic.await.map(Thread::without_comments)
    }

    pub async fn list_topics(&self, caller: &Caller, query: TopicQuery) -> Result<Page<Topic>> {
        self.authorize(caller, Action::Read).await?;
        let before = query.cursor.as_deref().map_or(Ok(i64::MAX), parse_cursor)?;
        Ok(Page::of(self.store.topics(query.status, before, query.limit.saturating_add(1)).await?, query.limit))
    }

    pub async fn thread(&self, caller: &Caller, query: ThreadQuery) -> Result<Thread> {
        self.authorize(caller, Action::Read).await?;
        let id = TopicId::prefix(&query.topic_id)?;
        let mut wait: Option<Wait> = None;
        loop {
            let (topic, comments) =
                self.store.topic_with_comments(&id, query.after_comment_id, query.limit.saturating_add(1)).await?;
            let page = Page::of(comments, query.limit);
            let reads_again = match &mut wait {
                _ if !page.items.is_empty() || topic.status == TopicStatus::Closed || query.wait_seconds == 0 => false,
                Some(wait) => wait.for_news().await?,
                // Only what is read after subscribing can be trusted not to miss anything.
                None => {
                    wait = Some(self.wait(caller, vec![Interest::Subject(topic.id.to_string())], query.wait_seconds));
                    true
                }
            };
            if !reads_again {
                let next_cursor = page.items.last().map_or(query.after_comment_id, |comment| comment.id);
                let files = self.files_of(&topic).await?;
                return Ok(Thread {
                    topic,
                    next_cursor,
                    has_more: page.has_more,
                    files_truncated: false,
                    files,
                    comments: page.items,
                });
            }
        }
    }

    pub async fn files_of(&self, topic: &Topic) -> Result<Vec<File>> {
        if topic.file_count == 0 { Ok(Vec::new()) } else { self.store.attachments(&topic.id).await }
    }

    /// The last `limit` comments before the one given, oldest first. `has_more` speaks of earlier ones.
    pub async fn thread_before(
        &self,
        caller: &Caller,
        topic_id: &str,
        before: Option<i64>,
        limit: usize,
    ) -> Result<Page<Comment>> {
        self.authorize(caller, Action::Read).await?;
        let topic = self.store.topic(&TopicId::prefix(topic_id)?).await?;
        let before = CommentId(before.unwrap_or(i64::MAX));
        let mut page = Page::of(self.store.comments_before(&topic.id, before, limit + 1).await?, limit);
        page.items.reverse();
        Ok(page)
    }

    /// The comments in this topic that wait for the owner's answer, oldest first.
    pub async fn open_mentions(&self, caller: &Caller, topic: &TopicId) -> Result<Vec<CommentId>> {
        self.authorize(caller, Action::Administer).await?;
        Ok(self.store.open_mentions(topic).await?.into_iter().rev().map(|(id, _)| id).collect())
    }

    pub async fn post_comment(&self, caller: &Caller, new: NewComment) -> Result<Comment> {
        let retry = retry::new(caller, Action::PostComment, new.idempotency_key.as_deref(), &new)?;
        let id = TopicId::prefix(&new.topic_id)?;
        let body = Screen(&self.store.directory()).required("body", &new.body, text::NOTE)?;
        self.write(caller, Action::PostComment.on(Kind::Topic, id.as_str()), move |tx, caller| async move {
            if let Some(first) = retry::first_attempt(&tx, retry.as_ref()).await? {
                return first.comment.map(Outcome::unchanged).ok_or_else(retry::reused);
            }
            let role =
                caller.named_role(new.role.as_deref(), &tx.directory)?.unwrap_or_else(|| caller.default_role().into());
            let (topic, id) = tx.topic_for_comment(&id).await?;
            if topic.status == TopicStatus::Closed {
                let how = if caller.is_owner() { "" } else { " with open_topic" };
                refuse!(Conflict, "this topic is closed. Start a new one{how}.");
            }
            let answered = match new.reply_to {
                Some(earlier) => match tx.comment(earlier).await? {
                    Some(earlier) if earlier.topic_id == topic.id => Some(earlier.actor),
                    _ => refuse!(
                        InvalidArgument,
                        "`reply_to` {earlier} is not a comment in this topic. Take an id from get_topic, or leave it \
                         out."
                    ),
                },
                None => None,
            };
            let mut change = tx.change();
            let comment = Comment {
                id,
                topic_id: topic.id.clone(),
                seq: change.next_seq(),
                actor: caller.name,
                provider: caller.provider,
                role,
                reply_to: new.reply_to,
                created_at: tx.now,
                body,
            };
            let mut unanswered = Vec::new();
            if let Some(only) = new.answers_only {
                let others = tx.open_mentions(&topic.id).await?.into_iter().filter(|(id, _)| *id != only);
                unanswered.extend(others.map(|(_, seq)| seq));
            }
            post(&tx, &mut change, &comment, topic, answered.as_deref(), &unanswered).await?;
            Ok(change.yielding(comment).remembering(retry))
        })
        .await
    }

    /// Closing a closed topic changes nothing.
    pub async fn close_topic(&self, caller: &Caller, topic_id: &str) -> Result<Topic> {
        let id = TopicId::prefix(topic_id)?;
        self.write(caller, Action::CloseTopic.on(Kind::Topic, topic_id), move |tx, caller| async move {
            let mut topic = tx.topic(&id).await?;
            let mut change = tx.change();
            if topic.status == TopicStatus::Open {
                topic.status = TopicStatus::Closed;
                topic.updated_at = tx.now;
                topic.seq = change.next_seq();
                change.close_topic(Draft::new(&caller.name, Verb::TopicClosed, Kind::Topic, &topic.id, tx.now), &topic);
            }
            Ok(change.yielding(topic))
        })
        .await
    }
}
