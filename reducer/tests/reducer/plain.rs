//! Random metrics, and a plain evaluation of them with all the data in one place.
//!
//! It shares no code with the product. Every value comes with the error that the product may make
//! in it, so that a comparison too close to call is not held against it.

use crate::jobs::CALLS;
use fastrand::Rng;
use rankfold_reducer::calls::Counters;
use rankfold_reducer::window::RankWindow;
use std::fmt;

#[derive(Clone, Debug)]
pub enum Expression {
    Number(f64),
    Leaf(&'static str),
    /// An earlier metric, by its number.
    Metric(usize, Box<Expression>),
    Unary(&'static str, Box<Expression>),
    Binary(&'static str, Box<Expression>, Box<Expression>),
    Aggregate(&'static str, Box<Expression>, &'static str),
}

const LEAVES: [&str; 14] = [
    "wall",
    "compute",
    "mpi",
    "io",
    "rank",
    "time(\"MPI_Wait*\")",
    "count(\"mpi_send\")",
    "count(\"nothing\")",
    "sent(\"*\")",
    "received(\"*\")",
    "read(\"*\")",
    "written(\"*write\")",
    "region(\"solve\")",
    "value(\"cells\")",
];
const BINARY: [&str; 15] = ["+", "+", "-", "*", "/", "/", "%", "<", "<=", ">", ">=", "==", "!=", "and", "or"];
const AGGREGATES: [&str; 7] = ["sum", "mean", "min", "max", "stddev", "argmax", "quantile"];
const FRACTION: f64 = 0.7;
const ROUNDING: f64 = 1e-12;

impl fmt::Display for Expression {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => write!(out, "{number}"),
            Self::Leaf(leaf) => write!(out, "{leaf}"),
            Self::Metric(number, _) => write!(out, "m{number}"),
            Self::Unary(operator, input) => write!(out, "({operator} ({input}))"),
            Self::Binary(operator, left, right) => write!(out, "({left} {operator} {right})"),
            Self::Aggregate(name, input, by) => {
                let fraction = if *name == "quantile" { format!(", {FRACTION}") } else { String::new() };
                if *by == "job" {
                    write!(out, "{name}({input}{fraction})")
                } else {
                    write!(out, "({name}({input}{fraction}) by {by})")
                }
            }
        }
    }
}

impl Expression {
    pub fn random(random: &mut Rng, depth: u32, earlier: &[Self]) -> Self {
        let inner = |random: &mut Rng| Box::new(Self::random(random, depth - 1, earlier));
        match random.u8(..if depth == 0 { 4 } else { 16 }) {
            0 => Self::Number(random.choice([0.0, 0.5, 1.0, 2.0, 3.0]).unwrap()),
            1 if !earlier.is_empty() => {
                let number = random.usize(..earlier.len());
                Self::Metric(number, Box::new(earlier[number].clone()))
            }
            1..=3 => Self::Leaf(random.choice(LEAVES).unwrap()),
            4 => Self::Unary(random.choice(["-", "not", "abs"]).unwrap(), inner(random)),
            5..=10 => Self::Binary(random.choice(BINARY).unwrap(), inner(random), inner(random)),
            _ => Self::aggregate(random, depth - 1, earlier),
        }
    }

    pub fn aggregate(random: &mut Rng, depth: u32, earlier: &[Self]) -> Self {
        let by = random.choice(["job", "job", "node", "program", "cluster"]).unwrap();
        Self::Aggregate(random.choice(AGGREGATES).unwrap(), Box::new(Self::random(random, depth, earlier)), by)
    }

    /// What has one value: the `job`, each `node`, `program` or `cluster`, or each `rank`.
    pub fn varies_by(&self) -> &'static str {
        match self {
            Self::Number(_) => "job",
            Self::Leaf(_) => "rank",
            Self::Metric(_, input) | Self::Unary(_, input) => input.varies_by(),
            Self::Aggregate(.., by) => by,
            Self::Binary(_, left, right) => match (left.varies_by(), right.varies_by()) {
                ("job", one) | (one, "job") => one,
                (one, other) if one == other => one,
                _ => "rank",
            },
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    /// With the error allowed.
    Known(f64, f64),
    Null,
    TooCloseToCall,
}

use Value::{Known, Null, TooCloseToCall};

impl Value {
    pub fn truth(self) -> Self {
        compare("!=", self, Known(0.0, 0.0))
    }

    pub fn allows(self, actual: Option<f64>) -> bool {
        match (self, actual) {
            (Known(value, error), Some(actual)) => (value - actual).abs() <= error,
            (Null, None) | (TooCloseToCall, _) => true,
            _ => false,
        }
    }
}

pub struct AllData<'a> {
    pub windows: &'a [RankWindow],
    pub node_of: &'a [u32],
    pub program_of: &'a [u32],
    pub cluster_of: &'a [u8],
    pub representatives: &'a [u32],
}

impl AllData<'_> {
    pub fn group(&self, by: &str, rank: usize) -> u32 {
        match by {
            "node" => self.node_of[rank],
            "program" => self.program_of[rank],
            "cluster" => self.cluster_of[rank].into(),
            _ => 0,
        }
    }

    /// The expression's value as each rank sees it.
    pub fn evaluate(&self, expression: &Expression) -> Vec<Value> {
        let ranks = 0..self.windows.len();
        match expression {
            Expression::Number(number) => ranks.map(|_| Known(*number, 0.0)).collect(),
            Expression::Leaf(name) => ranks.map(|rank| Known(leaf(name, rank, &self.windows[rank]), 0.0)).collect(),
            Expression::Metric(_, body) => self.evaluate(body),
            Expression::Unary(operator, input) => {
                self.evaluate(input).into_iter().map(|one| unary(operator, one)).collect()
            }
            Expression::Binary(operator, left, right) => {
                let pairs = self.evaluate(left).into_iter().zip(self.evaluate(right));
                pairs.map(|(left, right)| binary(operator, left, right)).collect()
            }
            Expression::Aggregate(name, input, by) => {
                let values = self.evaluate(input);
                let counts = |rank: usize| match input.varies_by() {
                    "job" | "rank" => true,
                    "cluster" => self.representatives.contains(&(rank as u32)),
                    inner => (0..rank).all(|lower| self.group(inner, lower) != self.group(inner, rank)),
                };
                let over_group_of = |rank| {
                    let members =
                        ranks.clone().filter(|other| self.group(by, *other) == self.group(by, rank) && counts(*other));
                    aggregate(name, &members.map(|member| (member, values[member])).collect::<Vec<_>>())
                };
                ranks.clone().map(over_group_of).collect()
            }
        }
    }
}

fn leaf(name: &str, rank: usize, window: &RankWindow) -> f64 {
    let over = |names: &[&str], pick: fn(&Counters) -> u64| {
        let chosen = window.calls.iter().filter(|(call, _)| names.contains(&CALLS[call.index()].0));
        chosen.map(|(_, counters)| pick(counters)).sum::<u64>() as f64
    };
    let names = CALLS.map(|(name, _)| name);
    let nanos = |names: &[&str]| over(names, |counters| counters.time.0 as u64);
    match name.split('(').next().unwrap() {
        "wall" => window.time.wall.0 as f64 / 1e9,
        "compute" => (window.time.wall.0 as f64 - nanos(&names)) / 1e9,
        "mpi" => nanos(&names[..5]) / 1e9,
        "io" => nanos(&["write"]) / 1e9,
        "rank" => rank as f64,
        "time" => nanos(&["MPI_Wait", "MPI_Waitall"]) / 1e9,
        "count" if name.contains("send") => over(&["MPI_Send"], |counters| counters.count),
        "sent" => over(&names[..4], |counters| counters.bytes_out),
        "received" => over(&names[..4], |counters| counters.bytes_in),
        "read" => over(&names[4..], |counters| counters.bytes_in),
        "written" => over(&names[4..], |counters| counters.bytes_out),
        "region" => window.regions.get("solve").map_or(0.0, |time| time.0 as f64 / 1e9),
        "value" => window.values.get("cells").copied().unwrap_or(0.0),
        _ => 0.0,
    }
}

fn unary(operator: &str, value: Value) -> Value {
    match (operator, value) {
        ("not", _) => compare("==", value, Known(0.0, 0.0)),
        ("abs", Known(value, error)) => Known(value.abs(), error),
        (_, Known(value, error)) => Known(-value, error),
        _ => value,
    }
}

fn compare(operator: &str, left: Value, right: Value) -> Value {
    match (left, right) {
        (Null, _) | (_, Null) => Null,
        (Known(a, da), Known(b, db)) if da + db == 0.0 || (a - b).abs() > da + db => {
            let holds = [("<", a < b), ("<=", a <= b), (">", a > b), (">=", a >= b), ("==", a == b), ("!=", a != b)];
            Known(holds.contains(&(operator, true)).into(), 0.0)
        }
        _ => TooCloseToCall,
    }
}

fn binary(operator: &str, left: Value, right: Value) -> Value {
    if operator == "and" || operator == "or" {
        let (sides, deciding) = ([left.truth(), right.truth()], Known((operator == "or").into(), 0.0));
        return [deciding, TooCloseToCall, Null].into_iter().find(|one| sides.contains(one)).unwrap_or(sides[0]);
    }
    let (Known(a, da), Known(b, db)) = (left, right) else { return compare(operator, left, right) };
    let (value, error) = match operator {
        "+" => (a + b, da + db),
        "-" => (a - b, da + db),
        "*" => (a * b, da * b.abs() + db * a.abs() + da * db),
        "/" | "%" if b == 0.0 && db == 0.0 => return Null,
        "/" if b.abs() > db => (a / b, (da + db * (a / b).abs()) / (b.abs() - db)),
        "%" if da + db == 0.0 => (a % b, 0.0),
        "/" | "%" => return TooCloseToCall,
        _ => return compare(operator, left, right),
    };
    Known(value, if error > 0.0 { error + ROUNDING * value.abs() } else { 0.0 })
}

fn aggregate(name: &str, members: &[(usize, Value)]) -> Value {
    let (mut ranks, mut values, mut error) = (Vec::new(), Vec::new(), 0.0_f64);
    for (rank, value) in members {
        match value {
            Known(value, its_error) => {
                ranks.push(*rank);
                values.push(*value);
                error = error.max(*its_error);
            }
            Null => {}
            TooCloseToCall => return TooCloseToCall,
        }
    }
    if values.is_empty() {
        return Null;
    }
    let mut sorted = values.clone();
    sorted.sort_by(f64::total_cmp);
    let (count, sum, greatest) = (values.len() as f64, values.iter().sum::<f64>(), sorted[sorted.len() - 1]);
    let rounding = ROUNDING * values.iter().map(|value| value.abs()).sum::<f64>();
    let whole = values.iter().all(|value| value.fract() == 0.0 && value.abs() < 1e14);
    match name {
        "sum" => Known(sum, count * error + if whole { 0.0 } else { rounding }),
        "mean" => Known(sum / count, error + rounding),
        "min" => Known(sorted[0], error),
        "max" => Known(greatest, error),
        "stddev" => {
            let squares: f64 = values.iter().map(|value| (value - sum / count).powi(2)).sum();
            Known((squares / (count - 1.0).max(1.0)).sqrt(), 2.0 * error + rounding)
        }
        "argmax" if error > 0.0 && values.iter().filter(|value| **value >= greatest - 2.0 * error).count() > 1 => {
            TooCloseToCall
        }
        "argmax" => Known(ranks[values.iter().position(|value| *value == greatest).unwrap()] as f64, 0.0),
        _ => {
            let position = FRACTION * (count - 1.0);
            let (below, above) = (sorted[position.floor() as usize], sorted[position.ceil() as usize]);
            Known(below + (above - below) * position.fract(), 1.01 * error + 0.01 * below.abs().max(above.abs()))
        }
    }
}
