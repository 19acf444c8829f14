//! One session with an agent: opening it, prompting it, and answering what it asks meanwhile.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::timeout;

use super::{
    GRACE,
    connection::Connection,
    failure,
    narration::Narration,
    permissions::{self, Rules},
    turn::Turn,
};
use crate::{
    domain::{
        jobs::run::{ErrorType, Usage},
        tasks::Mode,
    },
    worker::{
        backends::{Fault, Progress, Request},
        notes::Untold,
    },
};

/// The modes in which an agent asks before it acts, or cannot act, best first.
const READ_ONLY_MODES: [&str; 4] = ["read-only", "default", "ask", "plan"];
const WRITE_MODES: [&str; 3] = ["default", "workspace-write", "ask"];
/// In its other modes, Codex runs each command in a sandbox of its own.
const CODEX_WITHOUT_SANDBOX: &str = "agent-full-access";
/// Some agents send their last text after they have ended the turn.
const AFTERWORD: Duration = Duration::from_millis(300);
/// Gemini ends a turn in the same way whether its answer is whole, cut off or blocked. Only a last line can tell.
const END_MARK: &str = "END OF ANSWER";
const WHOLE_AGAIN: &str = "Your answer was cut off, or lacks its last line. Do no more work. Give the whole answer \
    again, shorter if it was long.";

/// Why a session gave no answer.
pub enum Ending {
    Failed(Fault),
    /// The agent's output ended, so only its stderr can say why.
    Gone,
}

impl From<Fault> for Ending {
    fn from(fault: Fault) -> Self {
        Self::Failed(fault)
    }
}

impl Ending {
    /// Gives a failure another kind, and says what was being tried.
    fn recast(self, kind: ErrorType, attempt: &str) -> Self {
        match self {
            Self::Failed(fault) if fault.concerns_every_job() => Self::Failed(fault),
            Self::Failed(fault) => Fault::new(kind, format!("{attempt} {}", fault.message)).into(),
            Self::Gone => Self::Gone,
        }
    }
}

pub struct Session<'a> {
    agent: Connection,
    request: &'a Request<'a>,
    rules: Rules<'a>,
    id: String,
    is_gemini: bool,
    /// `None` until a prompt is sent, since updates before that only replay a loaded session.
    turn: Option<Turn>,
    narration: Narration,
    steering: Steering,
}

/// Whether a note can be put into the turn that is under way.
enum Steering {
    Impossible,
    Possible,
    /// These notes are on their way, in the request with this id.
    Sent(u64, Untold),
}

impl<'a> Session<'a> {
    pub fn new(agent: Connection, request: &'a Request<'a>, rules: Rules<'a>) -> Self {
        Self {
            agent,
            request,
            rules,
            id: String::new(),
            is_gemini: false,
            turn: None,
            narration: Narration::default(),
            steering: Steering::Impossible,
        }
    }

    pub async fn converse(&mut self) -> Result<(), Ending> {
        let request = self.request;
        request.stop.run_until_cancelled(self.open()).await.ok_or_else(Fault::interrupted)??;
        if !self.is_gemini {
            return self.prompt(&request.transcript()).await;
        }
        let marked = |prompt: &str| {
            format!("{prompt}\n\nAfter everything else, even a verdict or a question, add the line `{END_MARK}`.")
        };
        self.prompt(&marked(&request.transcript())).await?;
        if self.answer().is_err_and(|fault| fault.kind == ErrorType::AnswerCutShort) {
            self.prompt(&marked(WHOLE_AGAIN)).await?;
        }
        Ok(())
    }

    /// Hears the agent out.
    pub async fn hang_up(&mut self) {
        self.agent.hang_up();
        while let Some(message) = self.agent.receive().await {
            self.handle(&message);
        }
    }

    /// The answer of a turn that has ended as turns should.
    pub fn answer(&self) -> Result<String, Fault> {
        let answer = self.turn.as_ref().map(Turn::answer).transpose()?.unwrap_or_default();
        if !self.is_gemini || answer.trim().is_empty() {
            return Ok(answer);
        }
        let is_decoration = |c: char| c.is_whitespace() || "*_`#.".contains(c);
        if !answer.trim_end_matches(is_decoration).ends_with(END_MARK) {
            return Err(Fault::cut_short("The agent's answer breaks off, also when it is asked again.", answer));
        }
        let lines = answer.lines().filter(|line| line.trim_matches(is_decoration) != END_MARK);
        Ok(lines.map(|line| line.trim_end_matches(END_MARK)).collect::<Vec<_>>().join("\n"))
    }

    pub fn words_so_far(&self) -> String {
        self.turn.as_ref().map(Turn::text).unwrap_or_default()
    }

    /// Logs and reports what is still open.
    pub fn close(&mut self) {
        self.narration.close(self.request.log);
        if let Some(cost) = self.turn.as_ref().and_then(|turn| turn.cost) {
            self.request.report_total(&self.id, Usage { cost_usd: Some(cost), ..Usage::default() });
        }
    }

    async fn open(&mut self) -> Result<(), Ending> {
        let hello = json!({
            "protocolVersion": 1,
            "clientCapabilities": { "_meta": {
                // The adapters of Claude and Codex then give a failure's kind and the tokens used before it, and keep
                // their warnings out of the answer.
                "jetbrains": { "air": { "version": 1, "capabilities": ["sessionFailure"] } },
                // Codex's sends a command's output in no other way.
                "terminal_output_delta": true,
            } },
            "clientInfo": { "name": crate::NAME, "version": crate::VERSION },
        });
        let agent = self.call("initialize", hello).await?;
        self.is_gemini = agent["agentInfo"]["name"] == "gemini-cli";
        if agent["_meta"]["steering"]["supported"] == true && self.request.notes.is_some() {
            self.steering = Steering::Possible;
            self.request.log.show_as_steerable();
        }
        let mut place = json!({ "cwd": self.request.cwd.to_string_lossy(), "mcpServers": [] });
        // Claude would otherwise run the hooks in the checkout, also those that the job has just written.
        place["_meta"] = json!({ "claudeCode": { "options": { "settingSources": ["user"] } } });
        let lost = "The agent cannot load the thread.";
        let session = match self.request.resume {
            Some(_) if agent["agentCapabilities"]["loadSession"] != true => {
                return Err(Fault::new(ErrorType::ThreadLost, lost).into());
            }
            Some(id) => {
                place["sessionId"] = id.into();
                self.call("session/load", place).await.map_err(|ending| ending.recast(ErrorType::ThreadLost, lost))?
            }
            None => self.call("session/new", place).await?,
        };
        let id = self.request.resume.or(session["sessionId"].as_str());
        self.id = id.ok_or_else(|| Fault::new(ErrorType::BackendError, "The agent gave no session."))?.into();
        (self.request.on_progress)(Progress::Thread(self.id.clone()));
        self.set_mode(&session).await?;
        self.set_model(&session).await
    }

    async fn set_mode(&mut self, session: &Value) -> Result<(), Ending> {
        let offered = session["modes"]["availableModes"].as_array().map_or(&[][..], Vec::as_slice);
        let Request { mode, may_build, confinement, .. } = self.request;
        let usual: &[&str] = if *mode == Mode::Write || *may_build { &WRITE_MODES } else { &READ_ONLY_MODES };
        // In that mode Codex asks nothing, so it is only for a job that may run commands.
        let needs_ours_alone = !confinement.lets_agents_nest() && self.rules.allows_commands();
        let wanted = [if needs_ours_alone { &[CODEX_WITHOUT_SANDBOX][..] } else { &[] }, usual].concat();
        let Some(mode) = wanted.iter().find(|mode| offered.iter().any(|offer| offer["id"] == **mode)) else {
            tracing::warn!("the agent offers no mode in which it asks first, so its work is only checked afterwards");
            return Ok(());
        };
        self.call("session/set_mode", json!({ "sessionId": self.id, "modeId": mode })).await.map(drop)
    }

    /// The protocol has two ways to choose a model, and the session says which of them the agent takes.
    async fn set_model(&mut self, session: &Value) -> Result<(), Ending> {
        let Some(model) = self.request.model else { return Ok(()) };
        let mut options = session["configOptions"].as_array().into_iter().flatten();
        let chosen = match options.find(|option| option["category"] == "model" || option["id"] == "model") {
            Some(option) => {
                let choice = json!({ "sessionId": self.id, "configId": option["id"], "value": model });
                self.call("session/set_config_option", choice).await
            }
            None => self.call("session/set_model", json!({ "sessionId": self.id, "modelId": model })).await,
        };
        let refusal = format!("The agent did not take {model}. Name the model in its own arguments or settings.");
        chosen.map(drop).map_err(|ending| ending.recast(ErrorType::UnknownModel, &refusal))
    }

    async fn prompt(&mut self, text: &str) -> Result<(), Ending> {
        self.turn = Some(Turn::new(self.is_gemini));
        let prompt = json!({ "sessionId": self.id, "prompt": [{ "type": "text", "text": text }] });
        let id = self.agent.request("session/prompt", prompt);
        let Some(reply) = self.request.stop.run_until_cancelled(self.response_to(id)).await else {
            self.agent.notify("session/cancel", json!({ "sessionId": self.id }));
            if let Ok(Ok(reply)) = timeout(GRACE, self.response_to(id)).await {
                self.report_tokens(&reply["usage"]);
            }
            return Err(Fault::interrupted().into());
        };
        let reply = reply?;
        self.report_tokens(&reply["usage"]);
        let afterword = async {
            while let Ok(Some(message)) = timeout(AFTERWORD, self.agent.receive()).await {
                self.handle(&message);
            }
        };
        let _ = timeout(GRACE, afterword).await;
        if let Some(fault) = failure::in_meta(&reply["_meta"]) {
            return Err(fault.into());
        }
        match reply["stopReason"].as_str().unwrap_or("no reason") {
            "end_turn" => Ok(()),
            reason => Err(Fault::new(ErrorType::AnswerCutShort, format!("The agent stopped early ({reason}).")).into()),
        }
    }

    fn report_tokens(&self, counts: &Value) {
        let sum = |names: &[&str]| names.iter().filter_map(|name| counts[name].as_u64()).fold(0, u64::saturating_add);
        // Gemini counts cached tokens within its input, and thoughts apart. The others do the opposite.
        let (input_tokens, output_tokens) = if self.is_gemini {
            (sum(&["inputTokens"]), sum(&["outputTokens", "thoughtTokens"]))
        } else {
            (sum(&["inputTokens", "cachedReadTokens", "cachedWriteTokens"]), sum(&["outputTokens"]))
        };
        let output_tokens = output_tokens.max(sum(&["totalTokens"]).saturating_sub(input_tokens));
        (self.request.on_progress)(Progress::Spent(Usage { input_tokens, output_tokens, cost_usd: None }));
    }

    async fn call(&mut self, method: &str, params: Value) -> Result<Value, Ending> {
        let id = self.agent.request(method, params);
        self.response_to(id).await
    }

    async fn response_to(&mut self, id: u64) -> Result<Value, Ending> {
        loop {
            let Request { notes, stop, .. } = self.request;
            let may_steer = matches!(self.steering, Steering::Possible) && self.turn.is_some() && !stop.is_cancelled();
            let mut message = tokio::select! {
                biased;
                Some(untold) = async { Some((*notes)?.until_untold().await) }, if may_steer => {
                    self.steer(untold);
                    continue;
                }
                message = self.agent.receive() => message.ok_or(Ending::Gone)?,
            };
            if message["id"] != id || !message["method"].is_null() {
                self.handle(&message);
            } else if message["error"].is_null() {
                return Ok(message["result"].take());
            } else {
                let said = self.turn.as_ref().map(Turn::last_words).unwrap_or_default();
                return Err(failure::of_error(&message["error"], said).into());
            }
        }
    }

    fn steer(&mut self, untold: Untold) {
        let note = json!({
            "sessionId": self.id,
            "prompt": [{ "type": "text", "text": untold.message }],
            // If its turn has just ended, the agent would otherwise begin another that nobody waits for.
            "_meta": { "steering": { "idleBehavior": "promptRequired" } },
        });
        self.steering = Steering::Sent(self.agent.request("_session/steering", note), untold);
    }

    /// Notes that the agent did not take stay untold, and are sent once its turn has ended.
    fn hear_of_steering(&mut self, response: &Value) {
        let (Steering::Sent(id, untold), Some(notes)) = (&self.steering, self.request.notes) else { return };
        if response["id"] != *id {
            return;
        }
        let outcome = response["result"]["outcome"].as_str();
        if !response["error"].is_null() || outcome.is_some_and(|outcome| outcome != "injected") {
            self.steering = Steering::Impossible;
            return;
        }
        notes.mark_told(untold);
        self.request.log.say("[The model has been given the owner's note.]");
        self.steering = Steering::Possible;
    }

    fn handle(&mut self, message: &Value) {
        let params = &message["params"];
        match (message["method"].as_str(), &message["id"]) {
            (Some("session/update"), _) => {
                let is_own = params["sessionId"] == self.id;
                let Some(turn) = &mut self.turn else { return };
                self.narration.take(&params["update"], self.request.log);
                if let Some(activity) = turn.take(&params["update"], is_own) {
                    self.request.log.show_activity(&activity);
                }
            }
            (_, Value::Null) => {}
            (None, _) => self.hear_of_steering(message),
            (Some("session/request_permission"), id) => {
                let is_granted = self.judge(&params["toolCall"], params["sessionId"] == self.id);
                self.agent.respond(id, permissions::response(&params["options"], is_granted));
            }
            (Some(_), id) => self.agent.decline(id),
        }
    }

    fn judge(&mut self, call: &Value, is_own: bool) -> bool {
        self.narration.take_call(call, self.request.log);
        let call = self.turn.as_mut().map_or_else(|| call.clone(), |turn| turn.note_call(call, is_own));
        let Some(why) = self.rules.objection(&call) else { return true };
        let text = |field: &str| call[field].as_str().unwrap_or("other");
        (self.request.on_progress)(Progress::Denied(format!("{}: {} ({why})", text("kind"), text("title"))));
        false
    }
}
