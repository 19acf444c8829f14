//! Any program: the prompt goes to its stdin, and its stdout is the answer.

use super::{Evidence, Fault, Program, Request, answer, program};
use crate::{domain::jobs::run::ErrorType, worker::logbook::Channel};

/// `EX_TEMPFAIL` of sysexits.h.
const TRY_AGAIN: i32 = 75;
/// Before these, stdout is an answer, which may speak of any error.
const CLOSING_LINES: usize = 3;
const LONGEST_ACTIVITY: usize = 10_000;

pub async fn ask(program: &Program, request: &Request<'_>) -> Result<String, Fault> {
    let mut stdout = Vec::new();
    let mut log = program::Lines::new(LONGEST_ACTIVITY);
    let mut command = program.command()?;
    command.args(&program.arguments);
    let streams = program::Streams {
        input: &request.transcript(),
        on_stdout: &mut |chunk| {
            request.log.write(Channel::Output, chunk);
            program::keep_head(&mut stdout, chunk);
        },
        on_stderr: &mut |chunk| request.log.show_activity(&latest_line(&mut log, chunk)),
    };
    let exit = program::run(command, request, streams).await?;
    let printed = answer::plain_text(&stdout);
    let Err(mut fault) = exit.check(closing_lines(&printed)) else { return program::printed_answer(&stdout) };
    if exit.status.and_then(|status| status.code()) == Some(TRY_AGAIN) {
        fault.kind = ErrorType::Unreachable;
        fault.evidence = Evidence::Stated;
    }
    fault.partial = printed;
    Err(fault)
}

/// A log can have millions of lines, and only its latest is shown.
fn latest_line(log: &mut program::Lines, chunk: &[u8]) -> String {
    let mut latest = Vec::new();
    log.take(chunk, |line| {
        if !line.trim_ascii().is_empty() {
            line.clone_into(&mut latest);
        }
    });
    answer::plain_text(&latest)
}

fn closing_lines(printed: &str) -> &str {
    let printed = printed.trim_end();
    printed.rmatch_indices('\n').nth(CLOSING_LINES - 1).map_or(printed, |(at, _)| &printed[at..])
}
