//! `rankplan count`.

use rankplan_core::{Error, Result};

use super::Outcome;

#[derive(clap::Args)]
#[command(hide = true)]
pub struct Count {}

impl Count {
    pub fn run(self) -> Result<Outcome> {
        Err(Error::new("`count` is not built yet"))
    }
}
