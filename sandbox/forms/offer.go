package forms

import (
	"slices"
	"strings"

	"example.com/berth/sandbox/settings"
	"example.com/berth/schema"
)

// Environment is the kind of box that a form is for. The zero Environment is any.
type Environment struct {
	ID    string
	Lacks []schema.Feature
}

func (e Environment) offers(s setting) bool {
	return e.ID == "" || strings.HasPrefix(e.ID, s.only) && !slices.Contains(e.Lacks, s.needs)
}

// limit takes from a field the choices that the environment lacks.
func (e Environment) limit(field schema.FormField) schema.FormField {
	if field.Key == networkPolicy.key && slices.Contains(e.Lacks, schema.FeatureDirectNetwork) && field.Value != string(schema.NetworkDirect) {
		field.Choices = withoutDirect(field.Choices)
	}
	return field
}

// Fit is the settings of a session in an environment. What that cannot do is refused if values ask for it,
// and left at its default if only the global settings do.
func (e Environment) Fit(wanted schema.Settings, values map[string]string) (schema.Settings, error) {
	if wanted.Network.Policy == schema.NetworkDirect && slices.Contains(e.Lacks, schema.FeatureDirectNetwork) {
		return wanted, schema.Errorf(schema.KindInvalidParams, "the environment %s has no direct network", e.ID).
			WithHint("Set network.policy to public or allowlist for this session.")
	}
	resets := map[string]string{}
	for _, row := range rows(wanted) {
		value, asked := values[row.key]
		asked = asked && strings.TrimSpace(value) != ""
		// A limit would go unenforced even at its default.
		isLimit := row.needs == schema.FeatureLimits || row.needs == schema.FeatureProcessLimit
		declined := row.key == devcontainerUse.key && wanted.Devcontainer.Use == schema.DevcontainerOff
		if e.offers(row) || declined || row.read(wanted) == row.read(settings.Defaults()) && (!asked || !isLimit) {
			continue
		}
		if asked {
			return wanted, schema.Errorf(schema.KindInvalidParams, "the environment %s has no setting %q (%s)", e.ID, row.label, row.key).
				WithHint("Leave it out, or choose another environment.")
		}
		resets[row.key] = ""
	}
	if len(resets) == 0 {
		return wanted, nil
	}
	patch, err := Patch(wanted, resets)
	if err != nil {
		return wanted, err
	}
	return settings.Patched(wanted, patch)
}
