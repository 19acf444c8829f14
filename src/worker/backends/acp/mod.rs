//! Any agent that speaks the Agent Client Protocol. Each request starts the agent anew.
//!
//! Messages are read as plain JSON, because real agents send fields and notifications that the protocol lacks.

mod connection;
mod failure;
mod narration;
mod permissions;
mod session;
mod turn;

use std::time::Duration;

use self::{
    connection::Connection,
    permissions::Rules,
    session::{Ending, Session},
};
use super::{
    Fault, Program, Request, answer,
    program::{self, Exit},
};
use crate::{domain::jobs::run::ErrorType, worker::logbook::Channel};

pub use self::permissions::Allowance;

/// How long an agent gets to answer `session/cancel`, and to exit by itself.
const GRACE: Duration = Duration::from_secs(2);

pub struct Acp {
    pub program: Program,
    /// What the owner named with `--allow`.
    pub allowed: Option<Vec<Allowance>>,
}

impl Acp {
    pub async fn ask(&self, request: &Request<'_>) -> Result<String, Fault> {
        let mut command = self.program.command()?;
        command.args(&self.program.arguments);
        let mut running = program::start(command, request.cwd, request.confinement).await?;
        let pipes = running.child.stdin.take().zip(running.child.stdout.take());
        let (stdin, stdout) = pipes.ok_or_else(|| Fault::new(ErrorType::BackendError, "The agent has no pipes."))?;
        let rules = Rules::of(request, self.allowed.as_deref());
        let mut session = Session::new(Connection::new(stdin, stdout), request, rules);
        let mut tail = Vec::new();
        let stderr = running.child.stderr.take();
        let working = async {
            let exited = async {
                let _ = running.child.wait().await;
                // Its last words may still be in the pipe.
                tokio::time::sleep(GRACE).await;
            };
            let ending = tokio::select! {
                ending = session.converse() => ending,
                () = exited => Err(Ending::Gone),
            };
            let leaving = async { tokio::join!(session.hang_up(), running.child.wait()).1.ok() };
            let status = tokio::time::timeout(GRACE, leaving).await.ok().flatten();
            running.end().await;
            (ending, status)
        };
        let on_stderr = |chunk: &[u8]| {
            request.log.write(Channel::Errors, chunk);
            program::keep_tail(&mut tail, chunk);
        };
        let ((ending, status), ()) = tokio::join!(working, program::drain(stderr, on_stderr));
        session.close();
        let fault = match ending {
            Ok(()) => return session.answer(),
            Err(Ending::Failed(fault)) => fault,
            Err(Ending::Gone) => {
                Exit { status, stderr: answer::plain_text(&tail) }.explain("The agent ended before its turn did.", "")
            }
        };
        Err(Fault { partial: session.words_so_far(), ..fault })
    }
}
