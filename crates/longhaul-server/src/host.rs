//! All users' runs and schedules without HTTP, for a cluster's worker.

use std::sync::Arc;
use std::time::Duration;

use longhaul_engine::{Result, admin};
use longhaul_store::{OWNER, Store, Subject, WorkItem};
use tokio_util::sync::CancellationToken;

use crate::app::App;
use crate::{Options, background};

/// How soon the schedule of a member who is disabled, or has too many runs, is looked at again.
const BLOCKED_SCHEDULE_RETRY: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct WorkerHost {
    app: Arc<App>,
}

impl WorkerHost {
    /// Uses only the home, the workspace and the flags of `options`, which must be the same as the servers'.
    pub async fn open(options: Options) -> Result<Self> {
        let app = App::open(options).await?;
        tokio::spawn(background::refresh_accounts(Arc::clone(&app)));
        Ok(Self { app })
    }

    pub fn store(&self) -> &Store {
        self.app.runtime.store()
    }

    /// Drives a run, or fires a schedule. Returns how soon to call this again without being woken, if at all.
    ///
    /// After an error, any worker may try again. Once `release` is cancelled, a run is let go after its current step.
    pub async fn attend(&self, item: &WorkItem, release: CancellationToken) -> Result<Option<Duration>> {
        let user = item.member.unwrap_or(OWNER);
        let Some(account) = self.app.accounts.get(user).await? else { return Ok(None) };
        let tenant = self.app.tenant(&account).await?;
        if matches!(item.subject, Subject::Schedule(_)) && (account.disabled || !tenant.has_room().await?) {
            return Ok(Some(BLOCKED_SCHEDULE_RETRY));
        }

        // The admin may have raised a budget just before its run was resumed.
        tenant.budget.refresh(account).await?;
        admin::work_on(&tenant.runtime, &item.subject, release).await
    }

    /// Puts every user's schedules, and the runs that no worker has, in the outbox.
    pub async fn enqueue_all(&self) -> Result<()> {
        for account in self.app.accounts.all().await? {
            let tenant = self.app.tenant(&account).await?;
            tenant.runtime.store().enqueue_all().await?;
        }
        Ok(())
    }

    /// Lets go of each run once its current request or call is over.
    pub fn drain(&self) {
        admin::drain(&self.app.runtime);
    }

    /// Lets go of the runs at once. Their commands keep running.
    pub async fn close(&self) {
        self.app.closing.cancel();
        self.app.close().await;
    }
}
