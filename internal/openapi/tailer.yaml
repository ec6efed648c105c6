# The paths of `heaviside tail --listen`. They are added to openapi.yaml, and may refer to its components.
tags:
  - name: tailer
    description: >-
      A command acts once, on the leader or on the next tailer to lead. A standby takes commands too.
      A request waits up to 10 seconds for the outcome.

paths:
  /status:
    get:
      tags: [tailer]
      operationId: getTailerStatus
      summary: The position, the lag, the leader and each snapshot's progress
      responses:
        "200":
          description: What `heaviside status --json` prints.
          content:
            application/json:
              schema:
                type: object
                required: [client_id, phase, paused]
                properties:
                  client_id: {type: string}
                  phase: {type: string, enum: [starting, standby, streaming, paused, retrying, stopped]}
                  leader: {type: object, nullable: true}
                  standbys: {type: array, items: {type: object}}
                  paused: {type: boolean}
                  position:
                    type: object
                    nullable: true
                    properties: {file: {type: string}, offset: {type: integer}, gtids: {type: string}}
                  lag_seconds: {type: number, nullable: true}
                  lag_bytes: {type: integer, nullable: true}
                  waiting_commands: {type: array, items: {type: string}}
                  snapshots:
                    type: array
                    items:
                      type: object
                      properties:
                        database: {type: string}
                        table: {type: string}
                        state: {type: string, enum: [queued, running, complete, cancelled, incomplete]}
                        rows: {type: integer}
                        estimated_rows: {type: integer}
                        seconds_left: {type: number}
        "400": &bad-request {$ref: "#/components/responses/BadRequest"}

  /pause:
    post:
      tags: [tailer]
      operationId: pause
      summary: Stop the stream until it is resumed, even across restarts
      security: &write [{bearer: []}, {}]
      responses: &outcomes
        "200":
          description: The command has been carried out.
          content: &outcome
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [result, message]
                properties:
                  result: {type: string, enum: [done, stored, refused]}
                  message: {type: string}
        "202": {description: "The command is stored, and a leader will carry it out. Do not repeat it.", content: *outcome}
        "400":
          description: The tables are malformed, or the tailer is a replay.
          content: &error
            application/json:
              schema: {$ref: "#/components/schemas/Error"}
        "401": &unauthorized {$ref: "#/components/responses/Unauthorized"}
        "403": &forbidden
          description: The write may have come from another site's page, or the port is open to other machines and has no token.
          content: *error
        "409": {description: The leader has refused the command., content: *outcome}
        "503": {description: "The tailer has no position yet, or Kafka is unreachable.", content: *error}

  /resume:
    post:
      tags: [tailer]
      operationId: resume
      summary: Go on from where the stream was paused
      security: *write
      responses: *outcomes

  /resync:
    post:
      tags: [tailer]
      operationId: resync
      summary: Send the snapshot tables again, and skip to the end of the binlog if the stored position cannot be used
      security: *write
      responses: *outcomes

  /withdraw:
    post:
      tags: [tailer]
      operationId: withdraw
      summary: Take back every command that is still waiting
      security: *write
      responses: *outcomes

  /snapshots/{table}:
    x-routes: [/snapshots/*]
    post:
      tags: [tailer]
      operationId: startSnapshot
      summary: Send all the rows of a table
      security: *write
      parameters:
        - &table
          name: table
          in: path
          required: true
          description: DATABASE.TABLE, a pattern, or a comma-separated list of them.
          schema: {type: string}
          example: shop.item
      responses: *outcomes
    delete:
      tags: [tailer]
      operationId: cancelSnapshot
      summary: Cancel the running or queued snapshot of a table
      security: *write
      parameters: [*table]
      responses: *outcomes

  /config:
    get:
      tags: [tailer]
      operationId: getFilter
      summary: The filter in force
      responses:
        "200": &filter
          description: The rules that are in force.
          content: &filter-content
            application/json:
              schema:
                type: object
                properties:
                  filter: {type: string, nullable: true}
                example: {filter: "exclude: *.*, include: shop.*"}
        "400": *bad-request
        "503": &config-unavailable
          description: The tailer has no position yet, or Kafka is unreachable.
          content:
            application/json:
              schema: &maxwells-error
                type: object
                required: [error]
                properties:
                  error:
                    type: object
                    required: [code, message]
                    properties: {code: {type: integer}, message: {type: string}}
    post: &set-filter
      tags: [tailer]
      operationId: postFilter
      summary: Replace the whole filter
      description: A missing or null `filter` changes nothing, and an empty one clears it.
      security: *write
      requestBody: {required: true, content: *filter-content}
      responses:
        "200": *filter
        "202": {description: "The filter is stored, and is not in force yet.", content: *filter-content}
        "400":
          description: The query, the body or the filter is not valid, and nothing has changed.
          content:
            application/json:
              schema: {oneOf: [*maxwells-error, {$ref: "#/components/schemas/Error"}]}
        "401": *unauthorized
        "403": *forbidden
        "413": {$ref: "#/components/responses/TooLarge"}
        "503": *config-unavailable
    put:
      <<: *set-filter
      operationId: putFilter
    patch:
      <<: *set-filter
      operationId: patchFilter
