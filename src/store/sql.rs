//! Statements, and running them on a pool or on one connection.

use std::{borrow::Cow, fmt::Write, sync::Arc};

use futures_util::TryStreamExt;
use serde::de::DeserializeOwned;
use sqlx::{Any, AnyConnection, AnyPool, AssertSqlSafe, Connection, Executor, any::AnyArguments, query::Query};
use tokio::sync::Mutex;

use super::{engine::Engine, row::Row};
use crate::domain::{
    error::{Result, error},
    inbox::Address,
    time::Time,
};

/// A statement and its values for `$1`, `$2` and so on.
macro_rules! sql {
    ($text:expr $(, $value:expr)* $(,)?) => {
        $crate::store::sql::Sql::new($text, vec![$($crate::store::sql::Param::from($value)),*])
    };
}

/// PostgreSQL needs to know the type of a NULL too.
#[derive(Debug, Clone)]
pub enum Param {
    Int(Option<i64>),
    Text(Option<String>),
}

macro_rules! params {
    ($($type:ty => $variant:ident by $convert:expr;)+) => {$(
        impl From<$type> for Param {
            fn from(value: $type) -> Self {
                Some(value).into()
            }
        }

        impl From<Option<$type>> for Param {
            fn from(value: Option<$type>) -> Self {
                Self::$variant(value.map($convert))
            }
        }
    )+};
}

params! {
    i64 => Int by std::convert::identity;
    bool => Int by i64::from;
    usize => Int by |count| count.try_into().unwrap_or(i64::MAX);
    String => Text by std::convert::identity;
    &str => Text by str::to_owned;
    &String => Text by String::clone;
    Time => Text by |time| time.to_string();
    &Address => Text by |address| address.as_str().to_owned();
}

/// The text is always ours: values reach the database only as parameters.
#[derive(Debug)]
pub struct Sql {
    text: Cow<'static, str>,
    params: Vec<Param>,
}

impl Sql {
    pub(super) fn new(text: impl Into<Cow<'static, str>>, params: Vec<Param>) -> Self {
        Self { text: text.into(), params }
    }

    /// Appends text in which `$1` is the first of `next`'s own values.
    pub(super) fn then(mut self, next: Self) -> Self {
        let text = self.text.to_mut();
        let mut pieces = next.text.split('$');
        text.push(' ');
        text.push_str(pieces.next().unwrap_or_default());
        for piece in pieces {
            let (number, rest) = piece.split_at(piece.find(|c: char| !c.is_ascii_digit()).unwrap_or(piece.len()));
            let _ = write!(text, "${}{rest}", number.parse::<usize>().unwrap_or_default() + self.params.len());
        }
        self.params.extend(next.params);
        self
    }

    pub(super) fn then_if(self, next: Option<Self>) -> Self {
        next.into_iter().fold(self, Self::then)
    }

    /// Appends `($1, $2, …)`. There must be at least one value.
    pub(super) fn then_list<T: Into<Param>>(self, values: impl IntoIterator<Item = T>) -> Self {
        let params: Vec<Param> = values.into_iter().map(Into::into).collect();
        let places: Vec<String> = (1..=params.len()).map(|n| format!("${n}")).collect();
        self.then(Self::new(format!("({})", places.join(", ")), params))
    }

    /// The union of `one` query per address. Each can then stop early in its own index.
    pub(super) fn then_union(self, addresses: &[Address], one: impl Fn(&Address) -> Self) -> Self {
        let parts = addresses.iter().map(|address| sql!("SELECT * FROM (").then(one(address)).then(sql!(") AS part")));
        self.then_if(parts.reduce(|union, part| union.then(sql!("UNION")).then(part)))
    }

    fn into_query(self) -> Query<'static, Any, AnyArguments> {
        self.params.into_iter().fold(sqlx::query(AssertSqlSafe(self.text)), |query, param| match param {
            Param::Int(value) => query.bind(value),
            Param::Text(value) => query.bind(value),
        })
    }
}

/// Somewhere to read from: the pool, a snapshot, or the write in progress.
#[derive(Clone)]
pub struct Db {
    engine: Engine,
    link: Link,
}

#[derive(Clone)]
enum Link {
    Pool(AnyPool),
    One(Arc<Mutex<Option<AnyConnection>>>),
}

/// Evaluates `$work` with `$connection` bound to a connection of `$db`.
macro_rules! connected {
    ($db:expr, $connection:ident => $work:expr) => {{
        let (mut pooled, mut held);
        let $connection: &mut AnyConnection = match &$db.link {
            Link::Pool(pool) => {
                pooled = pool.acquire().await?;
                &mut pooled
            }
            Link::One(slot) => {
                held = slot.lock().await;
                held.as_mut().ok_or(sqlx::Error::PoolClosed)?
            }
        };
        $work
    }};
}

impl Db {
    pub(super) fn pool(engine: Engine, pool: AnyPool) -> Self {
        Self { engine, link: Link::Pool(pool) }
    }

    pub(super) fn one_connection(engine: Engine, connection: AnyConnection) -> Self {
        Self { engine, link: Link::One(Arc::new(Mutex::new(Some(connection)))) }
    }

    pub(super) fn engine(&self) -> Engine {
        self.engine
    }

    pub async fn close(&self) {
        match &self.link {
            Link::Pool(pool) => pool.close().await,
            Link::One(slot) => {
                if let Some(connection) = slot.lock().await.take() {
                    // An open transaction is rolled back whether or not this succeeds.
                    let _ = connection.close().await;
                }
            }
        }
    }

    /// Streams rows to `take` for as long as it returns true.
    pub(super) async fn each_row(&self, sql: Sql, mut take: impl FnMut(Row) -> Result<bool> + Send) -> Result<()> {
        connected!(self, connection => {
            let mut rows = connection.fetch(sql.into_query());
            while let Some(row) = rows.try_next().await? && take(row.into())? {}
            Ok(())
        })
    }

    /// Stops after the row that takes the total past `bytes`, so long texts cannot fill memory.
    pub(super) async fn rows_within(&self, bytes: usize, sql: Sql) -> Result<Vec<Row>> {
        let (mut rows, mut total) = (Vec::new(), 0);
        let take = |row: Row| {
            total += row.size();
            rows.push(row);
            Ok(total <= bytes)
        };
        self.each_row(sql, take).await?;
        Ok(rows)
    }

    pub(super) async fn all<T: DeserializeOwned + Send>(&self, sql: Sql) -> Result<Vec<T>> {
        let mut all = Vec::new();
        self.each_row(sql, |row| row.decode().map(|value| all.push(value)).map(|()| true)).await?;
        Ok(all)
    }

    pub(super) async fn optional<T: DeserializeOwned>(&self, sql: Sql) -> Result<Option<T>> {
        let row = connected!(self, connection => connection.fetch_optional(sql.into_query()).await?);
        row.map(|row| Row::from(row).decode()).transpose()
    }

    pub(super) async fn one<T: DeserializeOwned>(&self, sql: Sql) -> Result<T> {
        self.optional(sql).await?.ok_or_else(|| error!(Internal, "a row is missing. Run `agent-bridge audit verify`."))
    }

    pub(super) async fn execute(&self, sql: Sql) -> Result<()> {
        connected!(self, connection => connection.execute(sql.into_query()).await?);
        Ok(())
    }

    /// On SQLite each call is a trip to another thread, so a few statements travel together.
    pub(super) async fn execute_all(&self, mut statements: Vec<Sql>) -> Result<()> {
        if self.engine == Engine::Sqlite && statements.len() <= 16 {
            statements =
                statements.into_iter().reduce(|all, next| all.then(sql!(";")).then(next)).into_iter().collect();
        }
        for statement in statements {
            self.execute(statement).await?;
        }
        Ok(())
    }

    /// Runs any number of statements that have no parameters.
    pub(super) async fn script(&self, text: &'static str) -> Result<()> {
        connected!(self, connection => connection.execute(sqlx::raw_sql(text)).await?);
        Ok(())
    }
}
