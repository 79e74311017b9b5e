//! `rankplan env`.

use rankplan_core::{Error, Result};

use super::Outcome;

#[derive(clap::Args)]
#[command(hide = true)]
pub struct Env {}

impl Env {
    pub fn run(self) -> Result<Outcome> {
        Err(Error::new("`env` is not built yet"))
    }
}
