//! All users' runs, without HTTP: what a cluster's worker attends to.

use std::sync::Arc;
use std::time::Duration;

use longhaul_engine::Result;
use longhaul_store::{OWNER, Store, Subject, WorkItem};
use tokio_util::sync::CancellationToken;

use crate::Options;
use crate::app::App;

/// How soon the schedule of a member who is disabled, or has too many runs, is looked at again.
const WHILE_BARRED: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct Host(Arc<App>);

impl Host {
    /// Of `options`, it takes the home, the workspace and the flags, which must be those of the servers.
    pub async fn open(options: Options) -> Result<Self> {
        let app = App::open(options).await?;
        tokio::spawn(Arc::clone(&app).follow_accounts());
        Ok(Self(app))
    }

    pub fn store(&self) -> &Store {
        self.0.runtime.store()
    }

    /// Returns how soon to attend to it again unasked, if at all. After an error, any worker may try again.
    /// A run is let go after its current step once `recall` is cancelled.
    pub async fn attend(&self, errand: &WorkItem, recall: CancellationToken) -> Result<Option<Duration>> {
        let Some(account) = self.0.accounts.get(errand.member.unwrap_or(OWNER)).await? else { return Ok(None) };
        let tenant = self.0.tenant(&account).await?;
        if matches!(errand.subject, Subject::Schedule(_)) && (account.disabled || !tenant.has_room().await?) {
            return Ok(Some(WHILE_BARRED));
        }
        // The admin may have raised a budget just before its run was resumed.
        tenant.standing.refresh(account).await?;
        tenant.runtime.attend(&errand.subject, recall).await
    }

    /// Has workers look at every user's schedules, and at the runs that no worker has.
    pub async fn enlist_all(&self) -> Result<()> {
        for account in self.0.accounts.all().await? {
            self.0.tenant(&account).await?.runtime.store().enlist_all().await?;
        }
        Ok(())
    }

    /// Has each run let go once its current request or call is over.
    pub fn drain(&self) {
        self.0.runtime.drain();
    }

    /// Lets go of the runs where they stand. Their commands go on.
    pub async fn close(&self) {
        self.0.closing.cancel();
        self.0.close().await;
    }
}
