//! Finding the other records into which the room, by itself, has copied a record's text.

use std::collections::BTreeSet;

use crate::{
    domain::{
        error::Result,
        id::{FileId, TaskId},
        record::{event::Verb, redaction::Redaction},
        talk::{checkpoint::Checkpoint, topic::Comment},
        tasks::Task,
    },
    store::Db,
};

pub(super) async fn of(db: &Db, redaction: &Redaction) -> Result<Vec<Redaction>> {
    let mut copies = match redaction {
        Redaction::Task(id) => of_task(db, id).await?,
        Redaction::Comment(comment) => of_comment(db, comment).await?,
        Redaction::Checkpoint(checkpoint) => of_checkpoint(db, checkpoint).await?,
        Redaction::Schedule(name) => of_schedule(db, name).await?,
        _ => Vec::new(),
    };
    let mut files = Vec::new();
    for record in [redaction].into_iter().chain(&copies) {
        files.extend(files_of(db, record).await?);
    }
    copies.extend(files.into_iter().map(Redaction::File));
    Ok(copies)
}

/// A task's patches and logs are part of its result, and the log of one run repeats that run's report.
async fn files_of(db: &Db, record: &Redaction) -> Result<Vec<FileId>> {
    Ok(match record {
        Redaction::Task(id) => db.patches(id).await?.into_iter().map(|file| file.id).collect(),
        Redaction::TaskEvent(id, seq) => {
            let event = db.task_events(id, None).await?.into_iter().find(|event| event.seq == *seq);
            Vec::from_iter(event.and_then(|event| Task::after(&event)?.run?.log))
        }
        _ => Vec::new(),
    })
}

/// Its reviews quote it, its repairs have its title, its handovers repeat its history, and its answer to a mention was
/// posted as a reply. What an answer proposed is also in that answer.
async fn of_task(db: &Db, id: &TaskId) -> Result<Vec<Redaction>> {
    let mut copies = Vec::new();
    for made in db.tasks_made_for(id).await? {
        if made.is_review() {
            copies.extend(handovers_of(db, &made.id).await?);
            copies.push(Redaction::Task(made.id));
        } else if !made.is_duty() {
            copies.extend(titles_from(db, made.id).await?);
        }
    }
    copies.extend(base_patches_after(db, id).await?);
    copies.extend(handovers_of(db, id).await?);
    for task in db.tasks_with_ids(std::slice::from_ref(id)).await? {
        copies.extend(answer_behind(db, &task).await?);
        let (Some(topic), Some(mention)) = (&task.topic_id, task.answers) else { continue };
        let replies = db.replies_to(topic, mention).await?.into_iter();
        copies.extend(replies.filter(|reply| task.holders.contains_key(&reply.actor)).map(Redaction::Comment));
    }
    Ok(copies)
}

/// Where the room took this task's wording from: a worker's answer, the owner's note, or the goal's earlier try.
async fn answer_behind(db: &Db, task: &Task) -> Result<Vec<Redaction>> {
    let mut copies = Vec::new();
    let mut next = task.source.clone();
    while let Some(source) = db.tasks_with_ids(next.take().as_slice()).await?.pop() {
        if task.goal.is_some() {
            copies.push(Redaction::Wording(source.id));
            next = source.source;
            continue;
        }
        for event in db.task_events(&source.id, None).await? {
            let is_holders = source.holders.contains_key(&event.actor) && event.details.is_some();
            let is_answer = is_holders && source.run.is_some();
            if is_answer || (source.is_plan() && event.verb == Verb::CompletionRejected) {
                copies.push(Redaction::TaskEvent(source.id.clone(), event.seq));
            }
        }
    }
    Ok(copies)
}

/// In format 2, each task that built on this one stored a copy of its changes.
async fn base_patches_after(db: &Db, id: &TaskId) -> Result<Vec<Redaction>> {
    let mut files = BTreeSet::new();
    if db.patches(id).await?.is_empty() {
        return Ok(Vec::new());
    }
    for later in db.tasks_after(id).await? {
        let states = db.task_events(&later, None).await?;
        files.extend(states.iter().filter_map(|event| Task::after(event)?.run?.net.base_patch));
    }
    Ok(files.into_iter().map(Redaction::File).collect())
}

/// A worker's reply is the result of a task that exists for nothing else.
async fn of_comment(db: &Db, comment: &Comment) -> Result<Vec<Redaction>> {
    let Some(mention) = comment.reply_to else { return Ok(Vec::new()) };
    let mut tasks = db.tasks_of_topic(&comment.topic_id).await?;
    tasks.retain(|task| task.answers == Some(mention) && task.claimed_by.as_ref() == Some(&comment.actor));
    Ok(tasks.into_iter().map(|task| Redaction::Task(task.id)).collect())
}

/// A handover's checkpoint repeats its event, and carries along the task's checkpoint before it.
async fn of_checkpoint(db: &Db, checkpoint: &Checkpoint) -> Result<Vec<Redaction>> {
    let Some(task) = &checkpoint.task_id else { return Ok(Vec::new()) };
    let mut later = checkpoints_of(db, task).await?.into_iter().skip_while(|(each, _)| each.id != checkpoint.id);
    let own_event = later.next().and_then(|(_, event)| event).map(|seq| Redaction::TaskEvent(task.clone(), seq));
    let carriers = later.take_while(|(_, event)| event.is_some()).map(|(each, _)| Redaction::Checkpoint(each));
    Ok(own_event.into_iter().chain(carriers).collect())
}

/// Each task that it made has its wording. Their results are their own.
async fn of_schedule(db: &Db, name: &str) -> Result<Vec<Redaction>> {
    let mut copies = Vec::new();
    for task in db.tasks_naming(name).await?.into_iter().filter(|task| task.schedule.as_deref() == Some(name)) {
        copies.extend(titles_from(db, task.id).await?);
    }
    Ok(copies)
}

/// The wording of this task, and of those that the room made from it.
async fn titles_from(db: &Db, id: TaskId) -> Result<Vec<Redaction>> {
    let mut pending = vec![id];
    let mut copies = Vec::new();
    while let Some(id) = pending.pop() {
        pending.extend(db.tasks_made_for(&id).await?.into_iter().filter(|made| !made.is_duty()).map(|made| made.id));
        copies.insert(0, Redaction::Wording(id));
    }
    Ok(copies)
}

async fn handovers_of(db: &Db, task: &TaskId) -> Result<impl Iterator<Item = Redaction> + use<>> {
    let checkpoints = checkpoints_of(db, task).await?.into_iter();
    Ok(checkpoints.filter(|(_, event)| event.is_some()).map(|(checkpoint, _)| Redaction::Checkpoint(checkpoint)))
}

/// The task's checkpoints, oldest first. One that the room wrote for a handover comes with that event's number.
async fn checkpoints_of(db: &Db, task: &TaskId) -> Result<Vec<(Checkpoint, Option<i64>)>> {
    let handovers = db.task_events(task, Some(Verb::HandedOver)).await?;
    let with_event = |checkpoint: Checkpoint| {
        // The two are written together.
        let event =
            handovers.iter().find(|event| event.actor == checkpoint.actor && event.created_at == checkpoint.created_at);
        (checkpoint, event.map(|event| event.seq))
    };
    Ok(db.checkpoints_of_task(task).await?.into_iter().map(with_event).collect())
}
