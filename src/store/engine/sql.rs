//! Statements, and running them on a pool or on one connection.

use std::{
    borrow::Cow,
    fmt::Write,
    pin::pin,
    sync::Arc,
    time::{Duration, Instant},
};

use futures_util::{FutureExt, TryStreamExt};
use serde::de::DeserializeOwned;
use sqlx::{Any, AnyConnection, AnyPool, AssertSqlSafe, Connection, Executor, any::AnyArguments, query::Query};
use tokio::sync::Mutex;

use super::{
    connection::{Engine, is_disconnection},
    row::Row,
};
use crate::domain::{
    error::{Result, error},
    id::{CheckpointId, ClientId, CommentId, FileId, GrantId, TaskId, TopicId},
    tasks::inbox::Recipient,
    time::Time,
};

const LONGEST_READ: Duration = Duration::from_secs(20);

/// A statement and its values for `$1`, `$2` and so on.
macro_rules! sql {
    ($text:expr $(, $value:expr)* $(,)?) => {
        $crate::store::engine::sql::Sql::new($text, vec![$($crate::store::engine::sql::Param::from($value)),*])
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
    &Recipient => Text by Recipient::to_string;
    &TaskId => Text by TaskId::to_string;
    &TopicId => Text by TopicId::to_string;
    &ClientId => Text by ClientId::to_string;
    &GrantId => Text by GrantId::to_string;
    &FileId => Text by FileId::to_string;
    CommentId => Int by |id| id.0;
    CheckpointId => Int by |id| id.0;
}

/// The text is always ours: values reach the database only as parameters.
#[derive(Debug)]
pub struct Sql {
    text: Cow<'static, str>,
    params: Vec<Param>,
}

impl Sql {
    pub(in crate::store) fn new(text: impl Into<Cow<'static, str>>, params: Vec<Param>) -> Self {
        Self { text: text.into(), params }
    }

    /// Appends text in which `$1` is the first of `next`'s own values.
    pub(in crate::store) fn then(mut self, next: Self) -> Self {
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

    pub(in crate::store) fn then_if(self, next: Option<Self>) -> Self {
        next.into_iter().fold(self, Self::then)
    }

    /// Appends `($1, $2, …)`. There must be at least one value.
    pub(in crate::store) fn then_list<T: Into<Param>>(self, values: impl IntoIterator<Item = T>) -> Self {
        let params: Vec<Param> = values.into_iter().map(Into::into).collect();
        let places: Vec<String> = (1..=params.len()).map(|n| format!("${n}")).collect();
        self.then(Self::new(format!("({})", places.join(", ")), params))
    }

    /// The union of `one` query per recipient. Each can then stop early in its own index.
    pub(in crate::store) fn then_union(self, recipients: &[Recipient], one: impl Fn(&Recipient) -> Self) -> Self {
        let parts =
            recipients.iter().map(|recipient| sql!("SELECT * FROM (").then(one(recipient)).then(sql!(") AS part")));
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
    One(Arc<Mutex<Line>>),
}

struct Line {
    /// The connection, or once it is gone, the reason.
    connection: Result<AnyConnection>,
    /// Writes that will run ahead of the next statement.
    held_back: Option<Sql>,
}

impl Line {
    fn connection(&mut self) -> Result<&mut AnyConnection> {
        self.connection.as_mut().map_err(|cause| cause.clone())
    }

    fn take_connection(&mut self) -> Result<AnyConnection> {
        std::mem::replace(&mut self.connection, Err(sqlx::Error::PoolClosed.into()))
    }
}

/// The outer error is the database's, and the inner one `take`'s.
async fn stream(
    connection: &mut AnyConnection,
    sql: Sql,
    mut take: impl FnMut(Row) -> Result<bool> + Send,
) -> Result<Result<()>> {
    let mut rows = connection.fetch(sql.into_query());
    while let Some(row) = rows.try_next().await? {
        match take(row.into()) {
            Ok(true) => {}
            last => return Ok(last.map(drop)),
        }
    }
    Ok(Ok(()))
}

/// Polls for a moment before it sleeps: waking a thread takes longer than SQLite needs for a few writes.
async fn spin_then_sleep<T>(work: impl Future<Output = T>) -> T {
    let mut work = pin!(work);
    let start = Instant::now();
    while start.elapsed() < Duration::from_micros(300) {
        match work.as_mut().now_or_never() {
            Some(outcome) => return outcome,
            None => std::thread::yield_now(),
        }
    }
    work.await
}

impl Db {
    pub(in crate::store) fn pool(engine: Engine, pool: AnyPool) -> Self {
        Self { engine, link: Link::Pool(pool) }
    }

    pub(in crate::store) fn one_connection(engine: Engine, connection: AnyConnection) -> Self {
        Self { engine, link: Link::One(Arc::new(Mutex::new(Line { connection: Ok(connection), held_back: None }))) }
    }

    pub(in crate::store) fn engine(&self) -> Engine {
        self.engine
    }

    pub async fn close(&self) {
        match &self.link {
            Link::Pool(pool) => pool.close().await,
            Link::One(line) => {
                if let Ok(connection) = line.lock().await.take_connection() {
                    // An open transaction is rolled back whether or not this succeeds.
                    let _ = self.engine.within(Duration::from_secs(1), async { Ok(connection.close().await?) }).await;
                }
            }
        }
    }

    /// Streams rows to `take` for as long as it returns true.
    pub(in crate::store) async fn each_row(
        &self,
        sql: Sql,
        take: impl FnMut(Row) -> Result<bool> + Send,
    ) -> Result<()> {
        let mut line = match &self.link {
            Link::Pool(pool) => {
                let mut connection = pool.acquire().await?;
                let outcome = self.engine.within(LONGEST_READ, stream(&mut connection, sql, take)).await;
                if outcome.as_ref().is_err_and(is_disconnection) {
                    // Given back, it would keep its place in the pool until it answered.
                    drop(connection.detach());
                }
                return outcome?;
            }
            Link::One(line) => line.lock().await,
        };
        let Some(writes) = line.held_back.take() else { return stream(line.connection()?, sql, take).await? };
        // The connection comes back only if the writes succeed, so nobody can commit without them.
        let mut connection = line.take_connection()?;
        let outcome = spin_then_sleep(stream(&mut connection, writes.then(sql!(";")).then(sql), take)).await;
        line.connection = outcome.clone().map(|_| connection);
        outcome?
    }

    /// Stops after the row that takes the total past `bytes`, so long texts cannot fill memory.
    pub(in crate::store) async fn rows_within(&self, bytes: usize, sql: Sql) -> Result<Vec<Row>> {
        let mut rows = Vec::new();
        let mut total = 0;
        let take = |row: Row| {
            total += row.size();
            rows.push(row);
            Ok(total <= bytes)
        };
        self.each_row(sql, take).await?;
        Ok(rows)
    }

    pub(in crate::store) async fn all<T: DeserializeOwned + Send>(&self, sql: Sql) -> Result<Vec<T>> {
        let mut all = Vec::new();
        self.each_row(sql, |row| row.decode().map(|value| all.push(value)).map(|()| true)).await?;
        Ok(all)
    }

    pub(in crate::store) async fn optional<T: DeserializeOwned>(&self, sql: Sql) -> Result<Option<T>> {
        let mut first = None;
        let take = |row| {
            first = Some(row);
            Ok(false)
        };
        self.each_row(sql, take).await?;
        first.map(|row| row.decode()).transpose()
    }

    pub(in crate::store) async fn one<T: DeserializeOwned>(&self, sql: Sql) -> Result<T> {
        self.optional(sql).await?.ok_or_else(|| error!(Internal, "a row is missing. Run `agent-bridge audit verify`."))
    }

    pub(in crate::store) async fn execute(&self, sql: Sql) -> Result<()> {
        self.each_row(sql, |_| Ok(true)).await
    }

    /// Runs these writes before any later statement, which may be the one to report their failure.
    /// On SQLite each call is a trip to another thread, so they travel in groups, and the last with that statement.
    pub(in crate::store) async fn execute_soon(&self, statements: Vec<Sql>) -> Result<()> {
        const GROUP: usize = 16;
        let mut statements = statements.into_iter();
        let (Engine::Sqlite, Link::One(line)) = (self.engine, &self.link) else {
            for statement in statements {
                self.execute(statement).await?;
            }
            return Ok(());
        };
        while let Some(group) = statements.by_ref().take(GROUP).reduce(|all, next| all.then(sql!(";")).then(next)) {
            let mut line = line.lock().await;
            if line.held_back.is_none() {
                line.held_back = Some(group);
            } else {
                drop(line);
                self.execute(group).await?;
            }
        }
        Ok(())
    }

    /// Runs any number of statements that have no parameters.
    pub(in crate::store) async fn script(&self, text: &'static str) -> Result<()> {
        match &self.link {
            Link::Pool(pool) => pool.execute(sqlx::raw_sql(text)).await?,
            Link::One(line) => {
                let mut line = line.lock().await;
                assert!(line.held_back.is_none(), "a script cannot carry writes that were held back");
                line.connection()?.execute(sqlx::raw_sql(text)).await?
            }
        };
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use crate::store::Location;

    #[tokio::test]
    async fn held_back_writes_are_read_back_and_their_failure_prevents_the_commit() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let db = Location::Sqlite(file.path().into()).connect().await.unwrap();
        db.script("CREATE TABLE t (n INTEGER PRIMARY KEY); BEGIN").await.unwrap();
        let insert = || vec![sql!("INSERT INTO t VALUES ($1)", 7_i64)];
        let read = || db.one::<i64>(sql!("SELECT n + $1 FROM t", 1_i64));
        db.execute_soon(insert()).await.unwrap();
        assert_eq!(read().await.unwrap(), 8);

        db.execute_soon(insert()).await.unwrap();
        let cause = read().await.unwrap_err();
        assert_eq!(db.execute(sql!("COMMIT")).await.unwrap_err().message, cause.message);
    }
}
