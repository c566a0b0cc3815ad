//! The one graph of operators that all of a job's metrics compile to.
//!
//! Values are `f64`, and NaN stands for no value.

use crate::usage::Figure;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// A position in a [`Graph`]. An operator's inputs come before it.
pub(crate) type Id = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Grouping {
    /// All ranks as one group.
    Job,
    Node,
    Program,
    Cluster,
}

impl Grouping {
    pub const ALL: [Self; 4] = [Self::Job, Self::Node, Self::Program, Self::Cluster];

    pub fn name(self) -> &'static str {
        ["job", "node", "program", "cluster"][self as usize]
    }
}

/// Declares an enumeration with the spelling of each variant.
macro_rules! spelled {
    ($(#[$doc:meta])* $name:ident { $($(#[$note:meta])* $variant:ident = $spelling:literal),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub(crate) enum $name { $($(#[$note])* $variant),* }

        impl $name {
            pub const SPELLINGS: &[&str] = &[$($spelling),*];

            pub fn written(word: &str) -> Option<Self> {
                [$(Self::$variant),*].into_iter().find(|one| one.spelling().eq_ignore_ascii_case(word))
            }

            pub fn spelling(self) -> &'static str {
                Self::SPELLINGS[self as usize]
            }
        }
    };
}

spelled!(
    /// What a rank knows without being given a name.
    Variable { Wall = "wall", Compute = "compute", Mpi = "mpi", Io = "io", Rank = "rank" }
);
spelled!(
    /// What is summed over the calls that match a pattern.
    Counter { Time = "time", Count = "count", Sent = "sent", Received = "received", Read = "read", Written = "written" }
);
spelled!(
    /// The parts of a rank's MPI time. It knows them once the root has answered the first round.
    MpiPart { Waiting = "waiting", Transfer = "transfer" }
);
spelled!(Probe { Region = "region", Value = "value" });
spelled!(Unary { Abs = "abs", Sqrt = "sqrt", Floor = "floor", Negate = "-", Not = "not" });
spelled!(Binary {
    Add = "+",
    Subtract = "-",
    Multiply = "*",
    Divide = "/",
    Remainder = "%",
    Less = "<",
    LessOrEqual = "<=",
    Greater = ">",
    GreaterOrEqual = ">=",
    Equal = "==",
    NotEqual = "!=",
    And = "and",
    Or = "or",
    /// The left value where the right one is true, and else none. Only the compiler writes it.
    OnlyOn = "only on",
});
spelled!(Statistic {
    Sum = "sum",
    Mean = "mean",
    Min = "min",
    Max = "max",
    Stddev = "stddev",
    Argmax = "argmax",
    Quantile = "quantile",
});

/// What travels up the network for an aggregate. Several statistics may share one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum PartialKind {
    Total,
    Moments,
    Least,
    Greatest,
    Sketch,
}

impl Statistic {
    pub fn partial(self) -> PartialKind {
        match self {
            Self::Sum | Self::Mean => PartialKind::Total,
            Self::Min => PartialKind::Least,
            Self::Max | Self::Argmax => PartialKind::Greatest,
            Self::Stddev => PartialKind::Moments,
            Self::Quantile => PartialKind::Sketch,
        }
    }
}

pub(crate) fn is_true(value: f64) -> bool {
    value != 0.0 && !value.is_nan()
}

/// Infinities are no value either, and zero has one sign.
pub(crate) fn finite(value: f64) -> f64 {
    if value.is_finite() { value + 0.0 } else { f64::NAN }
}

impl Unary {
    pub fn apply(self, value: f64) -> f64 {
        finite(match self {
            Self::Abs => value.abs(),
            Self::Sqrt => value.sqrt(),
            Self::Floor => value.floor(),
            Self::Negate => -value,
            Self::Not if value.is_nan() => value,
            Self::Not => (value == 0.0).into(),
        })
    }
}

impl Binary {
    pub fn apply(self, left: f64, right: f64) -> f64 {
        finite(match self {
            Self::And if left == 0.0 || right == 0.0 => 0.0,
            Self::Or if is_true(left) || is_true(right) => 1.0,
            _ if left.is_nan() || right.is_nan() => f64::NAN,
            Self::And => 1.0,
            Self::Or => 0.0,
            Self::OnlyOn if right == 0.0 => f64::NAN,
            Self::OnlyOn => left,
            Self::Add => left + right,
            Self::Subtract => left - right,
            Self::Multiply => left * right,
            Self::Divide => left / right,
            Self::Remainder => left % right,
            Self::Less => (left < right).into(),
            Self::LessOrEqual => (left <= right).into(),
            Self::Greater => (left > right).into(),
            Self::GreaterOrEqual => (left >= right).into(),
            Self::Equal => (left == right).into(),
            Self::NotEqual => (left != right).into(),
        })
    }

    fn commutes(self) -> bool {
        matches!(self, Self::Add | Self::Multiply | Self::Equal | Self::NotEqual | Self::And | Self::Or)
    }
}

/// An `f64` as its bits, so that equal operators can be found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Number(u64);

impl Number {
    pub fn new(value: f64) -> Self {
        Self(value.to_bits())
    }

    pub fn get(self) -> f64 {
        f64::from_bits(self.0)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Operator {
    Constant(Number),
    Variable(Variable),
    Usage(Figure),
    MpiPart(MpiPart),
    Calls(Counter, String),
    Probe(Probe, String),
    /// True on the one rank that speaks for its group.
    FirstOf(Grouping),
    Unary(Unary, Id),
    Binary(Binary, Id, Id),
    Partial(PartialKind, Id, Grouping),
    /// Turns a partial state into a value. The number is a quantile's fraction.
    Finish(Statistic, Id, Number),
}

impl Operator {
    pub fn inputs(&self) -> impl Iterator<Item = Id> + use<> {
        match *self {
            Self::Unary(_, input) | Self::Partial(_, input, _) | Self::Finish(_, input, _) => [Some(input), None],
            Self::Binary(_, left, right) => [Some(left), Some(right)],
            _ => [None, None],
        }
        .into_iter()
        .flatten()
    }
}

/// What a value depends on, which decides the lowest place where it can be computed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scope {
    Constant,
    /// Aggregates of one group alone: computed by the leader that holds the whole group.
    Group(Grouping),
    /// Aggregates of one group and of the job: computed where it is used.
    Mixed(Grouping),
    Rank,
}

impl Scope {
    /// The groups that each have one value, unless each rank has its own.
    pub fn grouping(self) -> Option<Grouping> {
        match self {
            Self::Constant => Some(Grouping::Job),
            Self::Group(grouping) | Self::Mixed(grouping) => Some(grouping),
            Self::Rank => None,
        }
    }

    fn join(self, other: Self) -> Self {
        match (self, other, self.grouping(), other.grouping()) {
            (Self::Constant, scope, ..) | (scope, Self::Constant, ..) => scope,
            _ if self == other => self,
            (.., Some(Grouping::Job), Some(grouping)) | (.., Some(grouping), Some(Grouping::Job)) => {
                Self::Mixed(grouping)
            }
            (.., Some(one), Some(another)) if one == another => Self::Mixed(one),
            _ => Self::Rank,
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Vertex {
    pub operator: Operator,
    pub scope: Scope,
    /// How many rounds must end before it has a value. A partial state travels in the next one.
    pub rounds: usize,
    /// Whether it depends on the window's clusters.
    pub clustered: bool,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Graph {
    pub vertices: Vec<Vertex>,
    known: BTreeMap<Operator, Id>,
}

impl Graph {
    /// Adds an operator, unless it is there already or its value is a constant.
    pub fn add(&mut self, operator: Operator) -> Id {
        let operator = self.simplified(operator);
        if let Some(id) = self.known.get(&operator) {
            return *id;
        }
        let inputs = || operator.inputs().map(|input| &self.vertices[input]);
        let on_clusters =
            matches!(operator, Operator::Partial(.., Grouping::Cluster) | Operator::FirstOf(Grouping::Cluster));
        let needs_decision = on_clusters || matches!(operator, Operator::MpiPart(_));
        let waited = inputs().map(|input| input.rounds).fold(needs_decision.into(), usize::max);
        let vertex = Vertex {
            scope: match operator {
                Operator::Variable(_)
                | Operator::Usage(_)
                | Operator::MpiPart(_)
                | Operator::Calls(..)
                | Operator::Probe(..)
                | Operator::FirstOf(_) => Scope::Rank,
                Operator::Partial(.., grouping) => Scope::Group(grouping),
                _ => inputs().map(|input| input.scope).fold(Scope::Constant, Scope::join),
            },
            rounds: waited + usize::from(matches!(operator, Operator::Finish(..))),
            clustered: on_clusters || inputs().any(|input| input.clustered),
            operator: operator.clone(),
        };
        self.known.insert(operator, self.vertices.len());
        self.vertices.push(vertex);
        self.vertices.len() - 1
    }

    pub fn constant(&self, id: Id) -> Option<f64> {
        match self.vertices[id].operator {
            Operator::Constant(number) => Some(number.get()),
            _ => None,
        }
    }

    fn simplified(&self, operator: Operator) -> Operator {
        let constant = |value| Operator::Constant(Number::new(value));
        match operator {
            Operator::Unary(unary, input) => {
                self.constant(input).map_or(operator, |value| constant(unary.apply(value)))
            }
            Operator::Binary(binary, left, right) => match self.constant(left).zip(self.constant(right)) {
                Some((left, right)) => constant(binary.apply(left, right)),
                None if binary.commutes() => Operator::Binary(binary, left.min(right), left.max(right)),
                None => operator,
            },
            _ => operator,
        }
    }
}
