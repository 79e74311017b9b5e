//! Telling whether names stand for the same host.

use std::net::IpAddr;

use crate::hosts::Hosts;

/// The address that a name spells, perhaps in brackets or with a zone.
pub(crate) fn ip_address(value: &str) -> Option<IpAddr> {
    value.trim_matches(['[', ']']).split('%').next()?.parse().ok()
}

/// A host in lower case and without its domain. An address stays whole.
pub(crate) fn short_name(host: &str) -> String {
    if ip_address(host).is_some() { host } else { host.split('.').next().unwrap_or(host) }.to_lowercase()
}

/// Whether two names are one host's, where either may lack the domain.
pub(crate) fn is_same_host(one: &str, other: &str) -> bool {
    let is_short_for =
        |short: &str, full: &str| full.split('.').next().is_some_and(|name| name.eq_ignore_ascii_case(short));
    one.eq_ignore_ascii_case(other) || is_short_for(one, other) || is_short_for(other, one)
}

impl Hosts {
    /// Whether this host is the launch node that was left out, on a system with jsrun.
    pub fn is_launch_node(&self, host: &str) -> bool {
        self.launch_node().is_some_and(|launch_node| short_name(launch_node) == short_name(host))
    }
}
