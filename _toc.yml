format: jb-book
root: book/preface
parts:
  - caption: Before you start
    chapters:
      - file: book/course/primer
      - file: book/playground
  - caption: Theory
    numbered: true
    chapters:
      - file: notebooks/10-robot-that-waits
      - file: notebooks/21-one-step
      - file: notebooks/22-compatibility
      - file: notebooks/23-three-histories
      - file: notebooks/24-search
      - file: notebooks/25-distortion
      - file: notebooks/26-certificates
      - file: notebooks/27-future-sufficiency
      - file: notebooks/28-toys
      - file: notebooks/29-benchmarks
      - file: notebooks/29-speed-of-the-solver
  - caption: Measuring and learning
    numbered: true
    chapters:
      - file: notebooks/30-protocol
      - file: notebooks/31-the-learner
      - file: notebooks/33-learning-the-toys
      - file: notebooks/34-too-little-and-too-much
      - file: notebooks/35-signpost-corridor
      - file: notebooks/36-cue-corridor
      - file: notebooks/38-learning-the-benchmarks
  - caption: The robot
    numbered: true
    chapters:
      - file: notebooks/41-the-arm
      - file: notebooks/42-more-modes
      - file: notebooks/43-anticipation
      - file: notebooks/44-audits
  - caption: Finding the memory
    numbered: true
    chapters:
      - file: notebooks/51-delay
      - file: notebooks/52-forecasting
      - file: notebooks/53-surplus
      - file: notebooks/54-pixels
      - file: notebooks/55-weighing
      - file: notebooks/56-costs
  - caption: In perspective
    numbered: true
    chapters:
      - file: notebooks/60-other-targets
      - file: notebooks/70-scope
  - caption: Beyond the paper (ours)
    numbered: true
    chapters:
      - file: notebooks/81-guided
      - file: notebooks/82-marginal
      - file: notebooks/83-side-by-side
  - caption: Your own task (ours)
    numbered: true
    chapters:
      - file: notebooks/91-logs
      - file: notebooks/92-samples
      - file: notebooks/93-environments
      - file: notebooks/94-models
      - file: notebooks/95-your-robot
      - file: notebooks/96-atlas
      - file: notebooks/97-inference
  - caption: Labs
    chapters:
      - file: book/course/lab-1-compatibility
      - file: book/course/designer
      - file: book/course/lab-2-design
      - file: book/course/lab-3-cheats
  - caption: For teachers
    chapters:
      - file: book/course/teaching
      - file: book/course/lecture-1
      - file: book/course/lecture-2
      - file: book/course/lecture-3
      - file: book/course/lecture-4
      - file: book/course/lecture-5
      - file: book/course/lecture-6
      - file: book/course/lecture-in-one
  - caption: Reference
    chapters:
      - file: book/claims
      - file: book/map
      - file: book/glossary
      - file: book/bibliography
  - caption: Manual
    chapters:
      - file: book/manual/commands
      - file: book/manual/logs
      - file: book/manual/inference
      - file: book/manual/formats
      - file: book/manual/tasks
      - file: book/manual/arm
      - file: book/manual/audit
      - file: book/manual/learning
      - file: book/manual/core
      - file: book/manual/experiments
      - file: book/manual/figures
      - file: book/manual/browser
      - file: book/manual/api
      - file: book/manual/limits
      - file: book/manual/building
