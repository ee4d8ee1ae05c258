//! One row as it is printed. No cell holds a user's text, so none is quoted.

use std::io::{self, Write};

use gputime_trace::{Api, EventType, Program, Row, RowTime, ShaderId, Stage};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Header {
    /// It has 19 columns.
    Classic,
    Newest,
    Cpu,
}

impl Header {
    pub fn text(self) -> &'static str {
        match self {
            Self::Classic => {
                "draw_start,draw_end,frame,batch,event_index,event_count,type,count,\
                vs,tcs,tes,gs,fs,cs,ms,ts,framebuffer,idle_us,time_us\n"
            }
            Self::Newest => {
                "draw_start,draw_end,frame,batch,batch_size,renderpass,event_index,event_count,\
                type,count,vs,tcs,tes,gs,fs,cs,ms,ts,idle_us,time_us\n"
            }
            Self::Cpu => "draw_start,frame,batch,batch_size,event_index,event_count,type,count\n",
        }
    }
}

/// In the order of their columns.
#[derive(Clone, Copy, Default)]
pub struct Shaders([ShaderId; 8]);

impl Shaders {
    pub fn of(program: Option<&Program>, api: Api, event: EventType) -> Self {
        const COMPUTE: usize = 5;
        let (mut ids, Some(program)) = (Self::default(), program) else { return Self::default() };
        if let Some(name) =
            program.name.as_ref().filter(|_| api.has_streams() && event == EventType::Compute)
        {
            ids.0[COMPUTE] = ShaderId::of_kernel(name);
        }
        // Of several ray generation shaders, the first.
        for shader in program.shaders.iter().rev() {
            let column = match shader.stage {
                Stage::Vertex => 0,
                Stage::TessellationControl => 1,
                Stage::TessellationEvaluation => 2,
                Stage::Geometry => 3,
                Stage::Fragment => 4,
                Stage::Compute | Stage::RayGeneration => COMPUTE,
                Stage::Mesh => 6,
                Stage::Task => 7,
                Stage::Other => continue,
            };
            ids.0[column] = shader.id();
        }
        ids
    }
}

#[derive(Clone, Copy)]
pub struct Span {
    /// In ticks.
    pub start: u64,
    pub end: u64,
    pub idle_ns: f64,
    pub time_ns: f64,
}

#[derive(Clone, Copy)]
pub struct Line {
    pub row: Row,
    pub frame: u64,
    pub index: u32,
    pub last_pass: u64,
    pub shaders: Shaders,
    pub span: Option<Span>,
}

impl Line {
    pub fn absorb(&mut self, part: &Line) {
        self.row.events = self.row.events.saturating_add(part.row.events);
        self.last_pass = self.last_pass.max(part.last_pass);
        let merge = |(first, last): (Span, Span)| Span {
            end: last.end,
            time_ns: first.time_ns + last.time_ns,
            ..first
        };
        self.span = self.span.zip(part.span).map(merge).or(self.span).or(part.span);
    }

    pub fn write(&self, header: Header, out: &mut dyn Write) -> io::Result<()> {
        let Self { row: Row { batch, pass, events, count, framebuffer, .. }, frame, index, .. } =
            *self;
        match (header, self.span, self.row.time) {
            (Header::Cpu, _, RowTime::Host(ns)) => write!(out, "{ns},")?,
            (Header::Cpu, ..) => write!(out, ",")?,
            (_, Some(Span { start, end, .. }), _) => write!(out, "{start},{end},")?,
            (_, None, _) => write!(out, ",,")?,
        }
        // A layer cannot see a batch's size.
        match header {
            Header::Classic => write!(out, "{frame},{batch}")?,
            Header::Newest => write!(out, "{frame},{batch},0,{pass}")?,
            Header::Cpu => write!(out, "{frame},{batch},0")?,
        }
        write!(out, ",{index},{events},{},{count}", self.row.event.name())?;
        if header == Header::Cpu {
            return writeln!(out);
        }
        self.shaders.0.iter().try_for_each(|id| write!(out, ",{id}"))?;
        if header == Header::Classic {
            write!(out, ",{framebuffer:#x}")?;
        }
        let Some(span) = self.span else { return writeln!(out, ",,") };
        // Whole numbers print several times faster.
        let [idle, time] = [span.idle_ns, span.time_ns].map(|ns| ns.round() as u64);
        writeln!(out, ",{}.{:03},{}.{:03}", idle / 1000, idle % 1000, time / 1000, time % 1000)
    }
}
