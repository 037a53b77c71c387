# A Rails initializer that appends FILE:LINE to $EXECUTED for each line that runs once the app has started.
require "coverage"

Coverage.start(lines: true)
Rails.application.config.after_initialize { Coverage.result(stop: false, clear: true) }

ActiveSupport::Notifications.subscribe("process_action.action_controller") do
  places = Coverage.result(stop: false, clear: true).flat_map do |path, counts|
    file = path.delete_prefix("#{Rails.root}/")
    next [] if file == path

    counts[:lines].each_with_index.filter_map { |count, i| "#{file}:#{i + 1}\n" if count&.positive? }
  end
  File.write(ENV.fetch("EXECUTED"), places.join, mode: "a")
end
