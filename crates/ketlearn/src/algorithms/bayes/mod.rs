//! Bayesian networks, queried by amplified rejection sampling (Low, Yoder and Chuang 2014).
//!
//! ```
//! use ketlearn::algorithms::bayes::{BayesianNetwork, Node};
//! use ketlearn::{Method, sim::support::random};
//!
//! let rain = Node { name: "rain".into(), states: 2, parents: vec![], table: vec![0.8, 0.2] };
//! let wet = Node { name: "wet".into(), states: 2, parents: vec![0], table: vec![0.9, 0.1, 0.1, 0.9] };
//! let network = BayesianNetwork::new(vec![rain, wet])?;
//! let mut rng = random::stream(0, "example", 0, 0);
//! let posterior = network.query(&[0], &[(1, 1)], Some(10_000), Method::Emulate, &mut rng)?;
//! assert!((posterior.probabilities[1] - 0.18 / 0.26).abs() < 0.02);
//! # Ok::<(), ketlearn::Error>(())
//! ```

mod elimination;
mod gates;
mod network;
mod query;

pub use network::{BayesianNetwork, Node};
pub use query::{MAX_SAMPLES, Posterior};
