//! Reading a document for a person, who may have it from a workspace or as an artifact.

use longhaul_documents::Document;

use super::parser::parse_file;
use crate::{Failure, Workspace};

impl Workspace {
    /// The text that a document called `name` stores in `bytes`, with the known keys masked. No scan is recognised.
    pub async fn parse_document(&self, name: &str, bytes: &[u8]) -> Result<Document, Failure> {
        parse_file(self, name, bytes).await
    }
}
