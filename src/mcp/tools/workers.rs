//! The tools that only `agent-bridge worker` and a project's own worker call.

use super::*;
use crate::domain::jobs::{
    duties::{GetDuty, ReportDuty, WatchDuties},
    protocol::{AppendLog, ClaimJob, GetJob, GetNotes, JudgePlan, ReportWorker, Request, WatchJobs},
};
use crate::mcp::read_plan;

const PROTOCOL: Param = required("protocol", Number, "The version of the job protocol.");
const REQUEST: Param = required("request", Text, "JSON.");

fn request<R: Request>(arguments: &Arguments) -> Result<R> {
    R::read(arguments.get("protocol")?, &arguments.get::<String>("request")?)
}

pub static TOOLS: &[Tool] = &[
    Tool {
        name: ReportWorker::TOOL,
        action: Action::ReportRun,
        about: "Say where you work, and whether your back end can take a job.",
        params: &[PROTOCOL, REQUEST],
        run: handler!(|room, caller, arguments| Reply::whole(&room.report_worker(caller, request(&arguments)?).await?)),
    },
    Tool {
        name: WatchJobs::TOOL,
        action: Action::ReportRun,
        about: "Wait for news of your tasks.",
        params: &[PROTOCOL, REQUEST, WAIT],
        run: handler!(|room, caller, arguments| {
            Reply::whole(&room.watch_jobs(caller, request(&arguments)?, arguments.get("wait_seconds")?).await?)
        }),
    },
    Tool {
        name: ClaimJob::TOOL,
        action: Action::ReportRun,
        about: "Claim your next task.",
        params: &[PROTOCOL, REQUEST],
        run: handler!(|room, caller, arguments| Reply::whole(&room.claim_job(caller, request(&arguments)?).await?)),
    },
    Tool {
        name: GetJob::TOOL,
        action: Action::ReportRun,
        about: "Read a job whole, however long it is.",
        params: &[PROTOCOL, REQUEST],
        run: handler!(|room, caller, arguments| Reply::whole(&room.job(caller, request(&arguments)?).await?)),
    },
    Tool {
        name: JudgePlan::TOOL,
        action: Action::ReportRun,
        about: "Ask what is wrong with the plan in an answer.",
        params: &[PROTOCOL, REQUEST],
        run: handler!(|room, caller, arguments| {
            Reply::whole(&room.judge_plan(caller, request(&arguments)?, read_plan).await?)
        }),
    },
    Tool {
        name: "report_run",
        action: Action::ReportRun,
        about: "Renew a job's lease or, with text, end it.",
        params: &[
            TASK_ID,
            required("claim_id", Word, ""),
            required("run", Text, "JSON."),
            optional("text", Text, "The answer or failure."),
            optional("version", Number, "Of the task that the model was shown.").never_zero(),
            optional("release", Flag, "Give the task back: the run had no effect."),
            KEY,
        ],
        run: handler!(|room, caller, arguments| Reply::whole(
            &room.report_run(caller, arguments.into()?, read_plan).await?
        )),
    },
    Tool {
        name: GetNotes::TOOL,
        action: Action::ReportRun,
        about: "Read what the owner has said since a job began.",
        params: &[PROTOCOL, REQUEST],
        run: handler!(|room, caller, arguments| Reply::whole(&room.late_notes(caller, request(&arguments)?).await?)),
    },
    Tool {
        name: AppendLog::TOOL,
        action: Action::AppendLog,
        about: "Add to the log of a job or a check.",
        params: &[PROTOCOL, REQUEST],
        run: handler!(|room, caller, arguments| Reply::whole(&room.append_log(caller, request(&arguments)?).await?)),
    },
    Tool {
        name: WatchDuties::TOOL,
        action: Action::ReportDuty,
        about: "Claim a project's checks and landings, and wait for more.",
        params: &[PROTOCOL, REQUEST, WAIT],
        run: handler!(|room, caller, arguments| {
            Reply::whole(&room.watch_duties(caller, request(&arguments)?, arguments.get("wait_seconds")?).await?)
        }),
    },
    Tool {
        name: GetDuty::TOOL,
        action: Action::ReportDuty,
        about: "Read what is to be checked or landed.",
        params: &[PROTOCOL, REQUEST],
        run: handler!(|room, caller, arguments| Reply::whole(&room.duty(caller, request(&arguments)?).await?)),
    },
    Tool {
        name: ReportDuty::TOOL,
        action: Action::ReportDuty,
        about: "Say how a check or a landing went.",
        params: &[PROTOCOL, REQUEST],
        run: handler!(|room, caller, arguments| Reply::whole(&room.report_duty(caller, request(&arguments)?).await?)),
    },
];
