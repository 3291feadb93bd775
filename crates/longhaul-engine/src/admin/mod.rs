//! What the command line, the server and the worker need beyond the API. It may change in any release.

mod ask;
mod blame;
mod channels;
mod commands;
mod completion;
mod context;
mod demo;
mod doctor;
mod keyless;
mod mcp;
mod mcp_form;
mod mcp_mending;
mod members;
mod models;
mod options;
mod outline;
mod phone;
mod prices;
mod queue;
mod replay;
mod runs;
mod schedules;
mod search;
mod settings;
mod standing;
mod views;
mod worker;

pub use longhaul_store::Selection;
pub use longhaul_tools::login::SignOut;
pub use longhaul_tools::mcp::SignIn;
pub use longhaul_tools::{Entry, Failure, Skill, Skills, Workspace, Worktree};

pub use self::ask::{SideAnswer, ask};
pub use self::blame::blame;
pub use self::channels::{ChannelSummary, NewChannel, add_channel, channels, remove_channel, try_channel};
pub use self::commands::{CommandOutput, UserCommand, UserCommandResult};
pub use self::completion::complete;
pub use self::context::{ContextReport, LastStep, context};
pub use self::demo::{Demo, inherited_model_flag, prepare_demo, script_flags};
pub use self::doctor::{Finding, Level, diagnose, try_model};
pub use self::mcp::{ServerReport, mcp_login, mcp_servers, start_mcp_sign_in};
pub use self::mcp_form::{McpDefinition, define_mcp_server, mcp_definition};
pub use self::mcp_mending::{McpMistakes, mcp_mistakes, mend_mcp_file};
pub use self::members::{check_flags, for_member};
pub use self::models::{UsableModel, has_key, is_known_model, usable_models};
pub use self::options::{run_settings, set_run_flags};
pub use self::phone::{Heard, Pairing, finish_notifying, listen, try_channels};
pub use self::prices::empty_bills;
pub use self::queue::{count_queued, queue_message, take_back_queued};
pub use self::replay::replay_script;
pub use self::runs::{
    background_runs, call_asked_about, diff_of_call, finish_background_runs, flags, post_answer, replaced_text,
    select_runs, shown_question_file, start_with_id, system, without_relayed_deltas,
};
pub use self::schedules::{edit_schedule, schedule_definition};
pub use self::search::search_all;
pub use self::settings::{import, listed_mcp_servers, set_mcp_server, settings_file};
pub use self::standing::{Standing, standing, standing_of_new_run};
pub use self::views::{add_run_to_bills, add_to_bills, counts, figures, outline, run_figures};
pub use self::worker::{drain, work_on};
pub use crate::config::Config;
pub use crate::config::grants::Grants;
pub use crate::config::home::{Member, MemberPolicy};
pub use crate::config::packages::{Install, PackageKind};
pub use crate::config::settings_file::SettingsFile;
pub use crate::config::systems::{Removal, SystemOrigin};
pub use crate::history::blame::{Blame, BlamedStep, LineAuthor, LineGroup};
pub use crate::history::receipt::lines as receipt_lines;
pub use crate::history::receipt::refuser_of;
pub use crate::history::typed::ChatHistory;
pub use crate::run_id::new_run_id;
pub use crate::schedule::editing::{ScheduleChange, ScheduleDefinition};
pub use crate::services::chatgpt::{ChatgptLogin, ChatgptSignIn};
pub use crate::services::local::{LocalModels, ModelFile, local_models};
