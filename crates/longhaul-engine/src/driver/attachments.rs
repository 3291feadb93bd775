//! Reading the files that the user has attached, so that the agent has them in its next request.
//!
//! They are read by the agent's own `read_file`, under the same hooks. An attachment therefore shows nothing that the
//! agent could not have read without asking.

use longhaul_core::decide::OpenCall;
use longhaul_core::event::Event;
use longhaul_core::ids::CallKey;
use longhaul_core::message::{Arguments, ToolCall};
use longhaul_core::state::CallProgress;
use longhaul_tools::{Access, Failure, Outcome};
use serde_json::json;

use super::calls::{CallError, CallFlow};
use super::{Driver, Flow};
use crate::tools::{Lookup, PictureRequest};

const READ_FILE: &str = "read_file";

impl Driver {
    pub(super) async fn attach(&mut self, paths: Vec<String>) -> Flow {
        let room = self.fit().result_room(1);
        let mut outcome = match self.read_attachments(&paths, room).await {
            Ok(outcome) => outcome,
            Err(CallError::Refused(problem)) => Outcome::from(Failure(problem)),
            Err(CallError::PutAside(result)) => result.outcome,
            Err(CallError::Halt(halt)) => return Err(halt),
        };
        // A message that has come meanwhile may have more, and all are then read together.
        if self.agent().state.attachments != paths {
            return Ok(());
        }

        let warning = self.drop_excess_pictures(&mut outcome);
        let mut output = self.mask_and_bound(outcome, room).await?;
        let rules = self.find_folder_rules(&output.effects);
        output.effects.extend(rules);
        self.record(Event::Attached { output }).await?;
        if let Some(warning) = warning {
            self.notice(warning).await?;
        }
        Ok(())
    }

    /// A prompt that is too long loses all of its images, before the model has seen any. Returns a warning if some
    /// had to go.
    fn drop_excess_pictures(&self, outcome: &mut Outcome) -> Option<String> {
        let room = self.fit().image_room(&outcome.text);
        let count = outcome.pictures.len();
        if count <= room {
            return None;
        }
        outcome.pictures.truncate(room);
        let warning = format!("The model's window has room for only {room} of the {count} images.");
        outcome.text.push_str(&format!("[{warning} The later ones can be read one at a time.]\n"));
        Some(warning)
    }

    /// The outcome is empty if the agent has no `read_file`, or if every path is hidden or outside its workspace.
    async fn read_attachments(&mut self, paths: &[String], room: u64) -> CallFlow<Outcome> {
        let (workspace, _) = self.resources.workdir()?;
        let inside: Vec<&String> = paths.iter().filter(|path| workspace.has(path).is_ok()).collect();
        let mut arguments = Arguments::new();
        arguments.insert("paths".to_owned(), json!(inside));
        let call = ToolCall { name: READ_FILE.to_owned(), arguments, ..ToolCall::default() };

        let key = CallKey::in_reply(self.shared.state().seq, 0);
        let mut open = OpenCall { key, call, progress: CallProgress::default(), explained: true, room };
        let lookup = self.resources.tools.look_up(&mut open.call, Ok(workspace));
        let Lookup::Found(tool) = lookup else { return Ok(Outcome::default()) };
        if inside.is_empty() {
            return Ok(Outcome::default());
        }

        let arguments = self.run_pre_tool_hooks(READ_FILE, open.call.arguments.clone()).await?;
        let planned = self.plan(&open, &tool, &arguments, &[])?.call;
        if !matches!(planned.access, Access::Read) {
            return Ok(Outcome::default());
        }
        let mut outcome = self.run_work(&planned.recovery, planned.work, planned.requests).await?.outcome;
        self.describe_pictures(&mut outcome, PictureRequest::default()).await?;
        self.run_post_tool_hooks(READ_FILE, arguments, &mut outcome).await?;
        Ok(outcome)
    }
}
