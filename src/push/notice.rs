//! A notice to the owner, in the form that each service takes. Its title is an agent's text, so it is disarmed.

use serde_json::{Value, json};

use super::send::{self, Failure, Reach, Sender};
use crate::{
    config::serving::Addresses,
    domain::{
        access::identity::ROOM,
        delivery::{Format, Target},
        spelling,
        tasks::inbox::Reason,
        text,
        time::Time,
        to_json,
    },
    room::{About, Cause, Push},
    system::{clock, process},
};

const DISCORD_NO_EMBEDS: u32 = 4;

pub struct Notice {
    id: String,
    created_at: Time,
    /// The push as JSON.
    data: Value,
    /// Our own words and an identity's name, and so safe in a header.
    heading: String,
    title: String,
    link: String,
}

impl Notice {
    pub fn new(id: String, push: &Push, addresses: &Addresses) -> Self {
        let mut heading = match push.kind {
            Cause::Inbox(reason) => reason.headline(&push.actor),
            Cause::Task(verb) => format!("{}: {verb}", push.actor),
        };
        match (&push.about, push.kind) {
            (About::Task { warning: Some(warning), .. }, _) => heading += &format!(". {warning}"),
            (About::Task { requires_completion_approval: false, .. }, Cause::Inbox(Reason::Proposal)) => {
                heading += " (it would complete without your approval)"
            }
            _ => {}
        }
        let link = match &push.about {
            About::Task { task_id, .. } => format!("{}/tasks/{task_id}", addresses.for_people()),
            About::Agent { agent } => format!("{}/agents#agent-{agent}", addresses.for_people()),
            About::Comment { topic_id, comment_id } => {
                format!("{}/topics/{topic_id}?comment={comment_id}#comment-{comment_id}", addresses.for_people())
            }
        };
        Self {
            id,
            created_at: push.created_at,
            data: json!(push),
            heading,
            title: text::one_line(&text::reveal(&push.title)),
            link,
        }
    }

    pub async fn send(&self, sender: &Sender, target: &Target) -> Result<(), Failure> {
        let Self { heading, title, link, .. } = self;
        let (url, format, secret) = match target {
            Target::Web { url, format, secret } => (url, format, secret),
            Target::Callback { .. } => return Err(Failure::Other("a subscription takes no notices".into())),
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
                request.json(&json!({
                    "text": format!("{heading}: {title}\n{link}"),
                    "unfurl_links": false,
                    "unfurl_media": false,
                }))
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
        let mut data = self.data.clone();
        let kind = self.data["kind"].as_str().unwrap_or_default();
        data["heading"] = json!(self.heading);
        data["title"] = json!(self.title);
        data["url"] = json!(self.link);
        to_json(&json!({ "id": self.id, "type": format!("notice.{kind}"), "timestamp": self.created_at, "data": data }))
    }
}

pub async fn send_test(target: &Target, addresses: &Addresses) -> Result<(), Failure> {
    let notice = Notice {
        id: format!("test_{}", spelling::new_id()),
        created_at: clock::now(),
        data: json!({ "kind": "test", "actor": ROOM }),
        heading: "Test notice".into(),
        title: "Agent Bridge can reach you here.".into(),
        link: format!("{}/", addresses.for_people()),
    };
    notice.send(&Sender::new(Reach::Anywhere), target).await
}
