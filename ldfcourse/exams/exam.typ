// The layout of a paper and of its mark scheme. typesetting.py passes the content as JSON.
#let exam = json(bytes(sys.inputs.exam))
#let total-points = exam.questions.map(question => question.points).sum()
#let grey = luma(90)
#let rule = line(length: 100%, stroke: 0.4pt + luma(150))
#let render(markup) = eval(markup, mode: "markup", scope: (horizontalrule: rule))
#let format-points(points) = [#points~#if points == 1 [point] else [points]]
#let full-title = if exam.has_solutions { exam.title + ": mark scheme" } else { exam.title }

#set document(title: full-title + ", version " + exam.code)
#set text(font: "New Computer Modern", size: 11pt, lang: "en", region: "gb")
#set par(leading: 0.7em)
#set table(stroke: 0.5pt, inset: 6pt)
#set math.mat(column-gap: 0.9em)
#show math.mat: math.display
#show math.equation.where(block: false): box
#show heading: set text(size: 12pt)
#show heading: set block(below: 3.5mm)
#set page(
  paper: "a4",
  margin: (x: 20mm, top: 25mm, bottom: 22mm),
  header: context if counter(page).get().first() > 1 {
    set text(size: 9pt, fill: grey)
    full-title
    let has-heading = query(heading).any(item => item.location().page() == here().page())
    let question-number = counter("question").get().first()
    if not has-heading and question-number > 0 [, question #question-number continued]
    h(1fr)
    if not exam.has_solutions [Student ID: #box(width: 40mm, stroke: (bottom: 0.4pt))]
  },
  footer: context {
    set text(size: 9pt, fill: grey)
    [Version #exam.code #h(1fr) Page #counter(page).display("1 of 1", both: true)]
  },
)

#let title-block = align(center, {
  text(size: 13pt, exam.course)
  block(above: 6mm, below: 6mm, text(size: 21pt, weight: "bold", full-title))
  if exam.date != "" { block(exam.date) }
  [Time allowed: #exam.minutes minutes #h(2em) Total: #format-points(total-points) #h(2em) Version *#exam.code*]
})

#let question-header(number, question) = block(sticky: true, above: 8mm, {
  heading[Question #number. #render(question.title) #h(1fr) #format-points(question.points)]
  counter("question").update(number)
  render(question.introduction)
})

#let part-prompt(question, index, part) = grid(
  columns: (if question.parts.len() > 1 { 8mm } else { 0mm }, 1fr, 10mm),
  if question.parts.len() > 1 { numbering("(a)", index + 1) },
  render(part.prompt),
  align(right)[*[#part.points]*],
)

#let paper() = {
  v(8mm)
  title-block
  v(8mm)
  grid(
    columns: (auto, 1fr), column-gutter: 3mm, rows: 12mm, align: bottom,
    ..([Name], [Student ID]).map(field => (field, rule)).flatten(),
  )
  v(6mm)
  heading[Instructions]
  render(exam.instructions)
  parbreak()
  [Write each answer in the space below its question. The last page is for additional work.
    The numbers in square brackets in the margin are points.]
  v(6mm)
  align(center, table(
    columns: (auto, auto, auto, 22mm), align: (right, left, right, center),
    table.header[*Question*][*Topic*][*Points*][*Score*],
    ..exam.questions.enumerate(start: 1).map(((number, question)) => (
      [#number], render(question.title), [#question.points], [],
    )).flatten(),
    [], [*Total*], [*#total-points*], [],
  ))
  for (number, question) in exam.questions.enumerate(start: 1) {
    pagebreak()
    question-header(number, question)
    for (index, part) in question.parts.enumerate() {
      block(breakable: false, {
        rule
        part-prompt(question, index, part)
        block(height: part.space_cm * 1cm, spacing: 0pt)
      })
      // The parts share the rest of the page in proportion to their requested space.
      v(part.space_cm * 1fr)
    }
  }
  pagebreak()
  heading[Additional work]
  [Write the number of the question beside anything that you want to be marked.]
}

#let mark-scheme() = {
  title-block
  v(3mm)
  [Use this mark scheme only for papers with the code #exam.code. Any correct method earns the
    points of the steps that it replaces. After an arithmetic error, award the later points if the
    work is correct for the student's own values. If a step has several points and does not divide
    them, award 1 point for a correct method with a wrong or incomplete result.]
  for (number, question) in exam.questions.enumerate(start: 1) {
    question-header(number, question)
    for (index, part) in question.parts.enumerate() {
      set table.cell(breakable: false)
      let solution = block(sticky: true, part-prompt(question, index, part)) + pad(left: 8mm, table(
        columns: (1fr, 10mm), align: (left, right), fill: luma(245), inset: (x: 6pt, y: 7pt),
        stroke: (x, y) => (top: if y > 0 { 0.4pt + luma(190) }),
        ..part.steps.map(step => (render(step.text), if step.points > 0 [#step.points])).flatten(),
      ))
      // Only a long solution may continue on the next page.
      context block(breakable: measure(solution, width: 170mm).height > 12cm, solution)
    }
  }
}

#if exam.has_solutions { mark-scheme() } else { paper() }
