//! Routes for the channels that are sent word of runs. The server posts to any address in one, so they are the admin's
//! alone.

use axum::Json;
use axum::extract::{Path, Query};
use longhaul_engine::admin::{self, ChannelSummary, NewChannel};
use schemars::JsonSchema;
use serde::Serialize;

use super::{NamePath, Routes};
use crate::auth::Admin;
use crate::error::{DONE, Done, JsonResult};
use crate::paging::{Page, Paging};

pub(super) fn routes() -> Routes {
    let all = route!(
        get_with(list_channels, "List the notification channels").post_with(add_channel, "Add a notification channel")
    );
    Routes::new()
        .api_route("/api/channels", all)
        .api_route("/api/channels/{name}", route!(delete_with(delete_channel, "Remove a notification channel")))
        .api_route("/api/channels/{name}/test", route!(post_with(test_channel, "Send a trial message to a channel")))
}

async fn list_channels(Admin(caller): Admin, Query(paging): Query<Paging>) -> JsonResult<Page<ChannelSummary>> {
    paging.page_of(admin::channels(&caller.runtime, &caller.config(None)?))
}

async fn add_channel(Admin(caller): Admin, Json(channel): Json<NewChannel>) -> JsonResult<Done> {
    let _guard = caller.editing.lock();
    admin::add_channel(&caller.runtime, &caller.config(None)?, channel)?;
    DONE
}

async fn delete_channel(Admin(caller): Admin, Path(NamePath { name }): Path<NamePath>) -> JsonResult<Done> {
    let _guard = caller.editing.lock();
    admin::remove_channel(&caller.runtime, &caller.config(None)?, &name)?;
    DONE
}

#[derive(Serialize, JsonSchema)]
struct ChannelReport {
    /// Why the message was not delivered.
    problem: Option<String>,
}

async fn test_channel(Admin(caller): Admin, Path(NamePath { name }): Path<NamePath>) -> JsonResult<ChannelReport> {
    let config = caller.config(None)?;
    let problem = admin::try_channel(config, &name).await?;
    Ok(Json(ChannelReport { problem }))
}
