package kafka

import (
	"cmp"
	"context"
	"slices"

	confluent "github.com/confluentinc/confluent-kafka-go/v2/kafka"
)

// surveyBatch is the number of topics in one request of a survey.
const surveyBatch = 500

// TopicSurvey is what the cluster says about one topic.
type TopicSurvey struct {
	// Err says why the topic could not be described. It matches [ErrNoTopic] for a missing topic.
	Err error
	// CreateErr says why a missing topic could not be created. It is nil if it could.
	CreateErr error

	TopicInfo
	// Replicas and InSync are the lowest numbers of replicas, and of in-sync replicas, among the partitions.
	Replicas, InSync int
	// Settings is nil if SettingsErr is set.
	Settings    map[string]string
	SettingsErr error

	allowed []confluent.ACLOperation
}

// MissingRights is [Client.MissingRights] for a topic that has been surveyed.
func (s *TopicSurvey) MissingRights(rights ...Right) []Right {
	if Denied(s.Err) {
		return rights // The user may not even describe the topic.
	}
	if len(s.allowed) == 0 {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(rights), func(right Right) bool { return slices.Contains(s.allowed, aclOperations[right]) })
}

// Survey looks up many topics in few requests, and changes nothing. No name may be repeated.
func (c *Client) Survey(ctx context.Context, topics []string) (map[string]*TopicSurvey, error) {
	surveys := make(map[string]*TopicSurvey, len(topics))
	for _, topic := range topics {
		surveys[topic] = &TopicSurvey{}
	}
	for batch := range slices.Chunk(topics, surveyBatch) {
		existing, missing, err := c.surveyDescriptions(ctx, batch, surveys)
		if err != nil {
			return nil, err
		}
		if err := c.surveySettings(ctx, existing, surveys); err != nil {
			return nil, err
		}
		if err := c.surveyCreation(ctx, missing, surveys); err != nil {
			return nil, err
		}
	}
	return surveys, nil
}

func (c *Client) surveyDescriptions(
	ctx context.Context, topics []string, surveys map[string]*TopicSurvey,
) (existing, missing []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	result, err := withAdmin(c.admin, func(admin *confluent.AdminClient) (confluent.DescribeTopicsResult, error) {
		return admin.DescribeTopics(ctx, confluent.NewTopicCollectionOfTopicNames(topics),
			confluent.SetAdminOptionIncludeAuthorizedOperations(true))
	})
	if err != nil {
		return nil, nil, c.wrapError("describe the topics", err)
	}
	for _, description := range result.TopicDescriptions {
		survey := surveys[description.Name]
		switch description.Error.Code() {
		case confluent.ErrNoError:
			existing = append(existing, description.Name)
		case confluent.ErrUnknownTopicOrPart:
			missing = append(missing, description.Name)
			survey.Err = noTopicError(description.Name)
		default:
			survey.Err = c.wrapError("describe topic "+description.Name, description.Error)
		}
		survey.TopicInfo = TopicInfo{ID: description.TopicID.String(), Partitions: len(description.Partitions)}
		survey.allowed = description.AuthorizedOperations
		for i, partition := range description.Partitions {
			if i == 0 || len(partition.Replicas) < survey.Replicas {
				survey.Replicas = len(partition.Replicas)
			}
			if i == 0 || len(partition.Isr) < survey.InSync {
				survey.InSync = len(partition.Isr)
			}
		}
	}
	return existing, missing, nil
}

func (c *Client) surveySettings(ctx context.Context, topics []string, surveys map[string]*TopicSurvey) error {
	if len(topics) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	resources := make([]confluent.ConfigResource, len(topics))
	for i, topic := range topics {
		resources[i] = confluent.ConfigResource{Type: confluent.ResourceTopic, Name: topic}
	}
	results, err := withAdmin(c.admin, func(admin *confluent.AdminClient) ([]confluent.ConfigResourceResult, error) {
		return admin.DescribeConfigs(ctx, resources)
	})
	if err != nil {
		return c.wrapError("read the topics' settings", err)
	}
	for _, result := range results {
		survey := surveys[result.Name]
		if result.Error.Code() != confluent.ErrNoError {
			survey.SettingsErr = c.wrapError("read the settings of topic "+result.Name, result.Error)
			continue
		}
		survey.Settings = make(settings, len(result.Config))
		for name, entry := range result.Config {
			survey.Settings[name] = entry.Value
		}
	}
	return nil
}

// surveyCreation has the broker validate the creation of topics, without creating them.
func (c *Client) surveyCreation(ctx context.Context, topics []string, surveys map[string]*TopicSurvey) error {
	if len(topics) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	// A controller refuses a request for more than 10,000 partitions. Those of the broker's default are taken to be few.
	perRequest := max(2000/cmp.Or(c.cfg.Partitions, 20), 1)
	for batch := range slices.Chunk(topics, perRequest) {
		specs := make([]confluent.TopicSpecification, len(batch))
		for i, topic := range batch {
			specs[i] = c.specOf(Topic{Name: topic})
		}
		results, err := withAdmin(c.admin, func(admin *confluent.AdminClient) ([]confluent.TopicResult, error) {
			return admin.CreateTopics(ctx, specs, confluent.SetAdminValidateOnly(true))
		})
		if err != nil {
			return c.wrapError("ask whether the topics can be created", err)
		}
		for _, result := range results {
			if code := result.Error.Code(); code != confluent.ErrNoError && code != confluent.ErrTopicAlreadyExists {
				surveys[result.Topic].CreateErr = result.Error
			}
		}
	}
	return nil
}
