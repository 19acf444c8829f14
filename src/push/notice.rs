//! A notice to the owner, in the form that each service takes. Its title is an agent's text, so it is disarmed.

use serde_json::json;

use super::send::{self, Failure, Reach, Sender};
use crate::{
    clock,
    config::serving::Addresses,
    domain::{
        endpoint::{Format, Target},
        identity::ROOM,
        inbox::Reason,
        spelling, text, to_json,
    },
    process,
    room::{About, Push},
};

pub struct Notice<'a> {
    id: String,
    push: &'a Push,
    /// Our own words and an identity's name, and so safe in a header.
    heading: String,
    title: String,
    link: String,
}

impl<'a> Notice<'a> {
    pub fn new(id: String, push: &'a Push, addresses: &Addresses) -> Self {
        let path = match &push.about {
            Some(About::Task { task_id, .. }) => format!("/tasks/{task_id}"),
            Some(About::Comment { topic_id, .. }) => format!("/topics/{topic_id}"),
            None => "/".into(),
        };
        let mut heading = push.kind.parse().map_or("Test notice".into(), |reason: Reason| reason.headline(&push.actor));
        match (&push.about, push.kind.parse()) {
            (Some(About::Task { warning: Some(warning), .. }), _) => heading += &format!(". {warning}"),
            (Some(About::Task { requires_completion_approval: false, .. }), Ok(Reason::Proposal)) => {
                heading += " (it would complete without your approval)"
            }
            _ => {}
        }
        Self {
            id,
            push,
            heading,
            title: text::one_line(&text::reveal(&push.title)),
            link: format!("{}{path}", addresses.for_people()),
        }
    }

    pub async fn send(&self, sender: &Sender, target: &Target) -> Result<(), Failure> {
        let Self { heading, title, link, .. } = self;
        let (url, format, secret) = match target {
            Target::Web { url, format, secret } => (url, format, secret),
            Target::Callback { url, secret, .. } => (url, &Format::Json, secret),
            Target::Program { program, arguments } => {
                let mut command = process::command(program);
                command.args(arguments).envs([
                    ("NOTICE_HEADING", heading),
                    ("NOTICE_TITLE", title),
                    ("NOTICE_URL", link),
                ]);
                return send::program(&mut command, &format!("{}\n", self.json())).await;
            }
        };
        // Services that copy these formats do not all heed the switches that turn mentions off.
        let for_chat = title.replace('@', "＠");
        let request = sender.post(url)?;
        let request = match format {
            Format::Ntfy => {
                request.header("Title", heading).header("Click", link).body(format!("{heading}: {for_chat}\n{link}"))
            }
            Format::Slack => {
                let title = for_chat.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
                request.json(&json!({ "text": format!("{heading}: {title}\n{link}"), "unfurl_links": false, "unfurl_media": false }))
            }
            Format::Discord => {
                let title: String = for_chat
                    .chars()
                    .flat_map(|c| r"\*_~`|[]<>".contains(c).then_some('\\').into_iter().chain([c]))
                    .collect();
                let content = format!("{heading}: {}\n{link}", text::preview(&title, 1_500));
                request.json(
                    &json!({ "content": content, "allowed_mentions": { "parse": [] }, "flags": DISCORD_NO_EMBEDS }),
                )
            }
            Format::Json => send::signed(request, &self.id, self.json(), &[secret]),
        };
        send::request(request).await.map(drop)
    }

    fn json(&self) -> String {
        let mut data = json!(self.push);
        (data["heading"], data["title"], data["url"]) = (json!(self.heading), json!(self.title), json!(self.link));
        to_json(
            &json!({ "id": self.id, "type": format!("notice.{}", self.push.kind), "timestamp": self.push.created_at, "data": data }),
        )
    }
}

const DISCORD_NO_EMBEDS: u32 = 4;

pub async fn send_test(target: &Target, addresses: &Addresses) -> Result<(), Failure> {
    let push = Push {
        seq: 0,
        created_at: clock::now(),
        kind: "test",
        about: None,
        title: "Agent Bridge can reach you here.".into(),
        actor: ROOM.into(),
        text: None,
    };
    Notice::new(format!("test_{}", spelling::new_id()), &push, addresses)
        .send(&Sender::new(Reach::Anywhere), target)
        .await
}
