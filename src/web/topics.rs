//! Topics as threads.

use askama::Template;
use axum::extract::{Path, Query};
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use super::{
    form::Posted,
    page::{Frame, Outcome, address, filled, render_as, words_in},
    session::Visit,
    show::*,
};
use crate::{
    domain::{
        error::{Error, Result, refuse},
        id::CommentId,
        spelling,
        talk::{
            mention,
            topic::{Comment, Topic, TopicStatus},
        },
        text,
    },
    room::{NewComment, NewTopic, Page, Thread, ThreadQuery, TopicQuery},
};

const TOPICS: usize = 100;
const SEARCHED_TOPICS: usize = 2_000;
/// A thread opens with so many comments, and may grow to [`MOST_COMMENTS`].
const COMMENTS: usize = 30;
const MOST_COMMENTS: usize = 100;

/// A title or a comment, as it was typed.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Typed {
    title: String,
    body: String,
    reply_to: Option<i64>,
    next: String,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Filter {
    status: String,
    q: String,
    before: Option<i64>,
}

#[derive(Template)]
#[template(path = "topics.html")]
struct Topics {
    frame: Frame,
    filter: Filter,
    topics: Vec<Topic>,
    /// The filter for the older ones, if there are any.
    rest: Option<Filter>,
    typed: Typed,
}

async fn list_page(visit: &Visit, filter: Filter, typed: Typed, refusal: Option<Error>) -> Outcome {
    let words = words_in(&filter.q)?;
    let query = TopicQuery {
        status: filled(&filter.status).map(|status| spelling::variant("status", &status)).transpose()?,
        limit: if words.is_some() { SEARCHED_TOPICS } else { TOPICS },
        cursor: filter.before.map(|seq| seq.max(0).to_string()),
    };
    let Page { items: mut topics, has_more } = visit.room.list_topics(&visit.owner, query).await?;
    let oldest = if has_more { topics.last() } else { None };
    let rest = oldest.map(|oldest| Filter { before: Some(oldest.seq), ..filter.clone() });
    topics.retain(|topic| words.as_ref().is_none_or(|words| words.is_within(&topic.title)));
    let frame = Frame { refusal, ..visit.frame("Topics", &address("/topics", &filter)).await? };
    render_as(frame.status(), Topics { frame, filter, topics, rest, typed })
}

pub async fn list(visit: Visit, Query(filter): Query<Filter>) -> Outcome {
    list_page(&visit, filter, Typed::default(), None).await
}

pub async fn open(Posted(visit, typed): Posted<Typed>) -> Outcome {
    let new = NewTopic { title: typed.title.clone(), idempotency_key: visit.fingerprint.clone() };
    match visit.room.open_topic(&visit.owner, new).await {
        Ok(Thread { topic, .. }) => {
            visit.tell(&format!("/topics/{}", topic.id), &format!("Opened {}.", quoted(&topic.title)))
        }
        Err(refusal) => list_page(&visit, Filter::default(), typed, Some(refusal)).await,
    }
}

/// Which comments are shown. With none of these, the newest.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Place {
    from: Option<i64>,
    before: Option<i64>,
    /// The one to mark.
    comment: Option<i64>,
    reply_to: Option<i64>,
}

#[derive(Template)]
#[template(path = "topic.html")]
struct ThreadPage {
    frame: Frame,
    thread: Thread,
    has_earlier: bool,
    place: Place,
    /// Whether the page opens at the newest comment.
    opens_at_end: bool,
    /// The comments that wait for the owner's answer.
    open_mentions: Vec<CommentId>,
    typed: Typed,
}

impl ThreadPage {
    fn is_marked(&self, comment: &Comment) -> bool {
        self.place.reply_to.or(self.place.comment) == Some(comment.id.0)
    }

    /// A link to a question leads to answering it.
    fn reply_to(&self) -> Option<i64> {
        self.place.reply_to.or(self.place.comment.filter(|id| self.open_mentions.contains(&CommentId(*id))))
    }

    /// The oldest question but for the one that is being answered.
    fn other_question(&self) -> Option<&CommentId> {
        self.open_mentions.iter().find(|id| Some(id.0) != self.reply_to())
    }

    /// This page again, to answer a comment or none.
    fn replying_to(&self, comment: Option<&Comment>) -> String {
        let reply_to = comment.map(|comment| comment.id.0);
        let place = Place { reply_to, comment: None, ..self.place };
        let anchor = reply_to.or(self.place.reply_to).unwrap_or(0);
        format!("{}#comment-{anchor}", address(&format!("/topics/{}", self.thread.topic.id), &place))
    }
}

async fn thread_page(visit: &Visit, id: &str, asked: Place, typed: Typed, refusal: Option<Error>) -> Outcome {
    let room = &visit.room;
    let owner = &visit.owner;
    let before = asked.before.or(asked.comment.or(asked.reply_to).map(|id| id.saturating_add(1)));
    let from = match asked.from {
        Some(from) => from,
        None => room.thread_before(owner, id, before, COMMENTS).await?.items.first().map_or(0, |first| first.id.0),
    };
    let after_comment_id = CommentId(from.saturating_sub(1));
    let query = ThreadQuery { topic_id: id.into(), after_comment_id, limit: MOST_COMMENTS, wait_seconds: 0 };
    let thread = room.thread(owner, query).await?;
    let has_earlier = room.thread_before(owner, id, Some(from), 0).await?.has_more;
    let opens_at_end = before.is_none() && asked.from.is_none() && refusal.is_none();
    let open_mentions = room.open_mentions(owner, &thread.topic.id).await?;
    let question = thread.comments.last().filter(|last| opens_at_end && open_mentions.contains(&last.id));
    // Pinned, so that a live update adds to the thread and takes nothing away.
    let place =
        Place { from: Some(from), before: None, comment: asked.comment.or(question.map(|it| it.id.0)), ..asked };
    let source = address(&format!("/topics/{}", thread.topic.id), &place);
    let frame = Frame { refusal, ..visit.frame(&thread.topic.title, &source).await? };
    render_as(frame.status(), ThreadPage { frame, thread, has_earlier, place, opens_at_end, open_mentions, typed })
}

pub async fn show(visit: Visit, Path(id): Path<String>, Query(place): Query<Place>) -> Outcome {
    thread_page(&visit, &id, place, Typed::default(), None).await
}

/// Also gives what to tell the owner of names that reach nobody.
async fn post(visit: &Visit, id: &str, typed: &Typed) -> Result<(Comment, String)> {
    let directory = visit.room.directory().await?;
    let mut remarks = String::new();
    for (name, meant) in mention::strangers(text::head(&typed.body, text::NOTE), &directory) {
        if let Some(meant) = meant {
            refuse!(InvalidArgument, "nobody here is called @{name}. Write @{meant}, or leave out the @.");
        }
        remarks += &format!(" Nobody here is called @{name}, so that reached no inbox.");
    }
    let new = NewComment {
        topic_id: id.into(),
        body: typed.body.clone(),
        role: None,
        reply_to: typed.reply_to.map(CommentId),
        idempotency_key: visit.fingerprint.clone(),
        // Any other question may be one that the owner has not seen.
        answers_only: Some(CommentId(typed.reply_to.unwrap_or(0))),
    };
    Ok((visit.room.post_comment(&visit.owner, new).await?, remarks))
}

async fn refused(visit: &Visit, id: &str, typed: Typed, refusal: Error) -> Outcome {
    thread_page(visit, id, Place { reply_to: typed.reply_to, ..Place::default() }, typed, Some(refusal)).await
}

pub async fn comment(Path(id): Path<String>, Posted(visit, typed): Posted<Typed>) -> Outcome {
    match post(&visit, &id, &typed).await {
        Ok((comment, remarks)) => {
            let next = filled(&typed.next).unwrap_or(format!("/topics/{}#comment-{}", comment.topic_id, comment.id));
            visit.tell(&next, &format!("Posted your comment.{remarks}"))
        }
        Err(refusal) => refused(&visit, &id, typed, refusal).await,
    }
}

/// What was typed is posted first.
pub async fn close(Path(id): Path<String>, Posted(visit, typed): Posted<Typed>) -> Outcome {
    let has_comment = filled(&typed.body).is_some();
    if has_comment && let Err(refusal) = post(&visit, &id, &typed).await {
        return refused(&visit, &id, typed, refusal).await;
    }
    let topic = visit.room.close_topic(&visit.owner, &id).await?;
    let did = if has_comment { "Posted your comment, and closed" } else { "Closed" };
    visit.tell(&format!("/topics/{}", topic.id), &format!("{did} {}.", quoted(&topic.title)))
}
