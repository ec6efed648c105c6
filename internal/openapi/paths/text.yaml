# The paths of the text pipelines. They are added to openapi.yaml, and may refer to its components.
paths:
  /api/v1/kafka/publish:
    get:
      tags: [text]
      operationId: sendPlainByGet
      summary: Send a text to the log
      description: "This GET is a write, so the access rules for writes apply to it."
      security: &write [{bearer: []}, {}]
      parameters:
        - {name: message, in: query, required: true, schema: {type: string}}
      responses: &send-responses
        <<: &refusals
          "400": &bad-request {$ref: "#/components/responses/BadRequest"}
          "401": {$ref: "#/components/responses/Unauthorized"}
          "403": {$ref: "#/components/responses/Forbidden"}
          "413": {$ref: "#/components/responses/TooLarge"}
          "503": &unavailable {$ref: "#/components/responses/Unavailable"}
        "200": {$ref: "#/components/responses/Sent"}
    post:
      tags: [text]
      operationId: sendPlain
      summary: Send a text to the log
      security: *write
      parameters:
        - {name: message, in: query, description: The text. Give it either here or in the form body., schema: {type: string}}
      requestBody:
        content:
          application/x-www-form-urlencoded:
            schema: {type: object, properties: {message: {type: string}}}
      responses: *send-responses

  /api/messages/send:
    post:
      tags: [text]
      operationId: sendMessage
      summary: Send a text to the word filter and upper-case pipelines
      security: *write
      requestBody: &text {$ref: "#/components/requestBodies/Text"}
      responses: *send-responses

  /api/json/send:
    post:
      tags: [text]
      operationId: sendJSON
      summary: Send an object to the JSON filter
      security: *write
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object, example: {name: Ada, pinnumber: 150}}
      responses: *send-responses

  /api/words/send:
    post:
      tags: [text]
      operationId: sendWords
      summary: Send a text to the word count
      security: *write
      requestBody: *text
      responses: *send-responses

  /api/words:
    get:
      tags: [text]
      operationId: getTopWords
      summary: The most frequent words
      parameters:
        - {name: top, in: query, schema: {type: integer, minimum: 1, maximum: 100000, default: 10}}
        - name: only
          in: query
          description: Leave out stop words, markup, numbers and blocked words.
          schema: {type: string, enum: [content]}
      responses:
        "200":
          description: The highest count first, with ties in alphabetical order.
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/WordCount"}}
        "400": *bad-request
        "503": *unavailable

  /api/words/{word}:
    get:
      tags: [text]
      operationId: getWord
      summary: One word's count
      parameters:
        - {name: word, in: path, required: true, description: "The word, in any letter case.", schema: {type: string}}
      responses:
        "200":
          description: The count, which is 0 for a word never seen.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/WordCount"}
        "400": *bad-request
        "503": *unavailable

  /api/reviews/send:
    post:
      tags: [text]
      operationId: sendReview
      summary: Send a review to be classified
      security: *write
      parameters:
        - name: Idempotency-Key
          in: header
          description: >-
            Requests with the same key and the same review are counted once, within the repeat window (35 days by default).
            Without a key, that holds only for a review that has its own id.
          schema: {type: string}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Review"}
      responses: *send-responses

  /api/reviews/stats:
    get:
      tags: [text]
      operationId: getReviewStats
      summary: How many reviews got each verdict
      parameters:
        - {name: productId, in: query, description: Count only this product's reviews., schema: {type: string}}
      responses:
        "200":
          description: The counts.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ReviewStats"}
        "400": *bad-request
        "503": *unavailable
